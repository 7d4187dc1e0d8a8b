#include "cli/run/fleet.hpp"

#include <cstdlib>

#include "iapssh/base/format.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/cli/dispatch.hpp"
#include "iapssh/os/child.hpp"
#include "iapssh/os/processes.hpp"
#include "iapssh/session/leases.hpp"

namespace iapssh::cli {

Fleet::Fleet(Context& context, std::vector<HostRun>& runs, Task task, Output& output)
    : context_(context),
      runs_(runs),
      task_(std::move(task)),
      output_(output),
      wrapper_(digest({std::to_string(os::own_id()), std::to_string(context.clock.unix_nanoseconds())})),
      ways_(runs.size()) {
    for (std::size_t host = 0; host < runs.size(); ++host) {
        auto& [target, failure, word] = runs[host].selected;
        try {
            if (!failure) ways_[host] = {&context.services(target).backend, context.options_among_many(target)};
        } catch (const Error& error) {
            failure = error;
        }
    }
}

os::Command Fleet::make_ready(std::size_t host) {
    const resolve::Target& target = runs_[host].selected.target;
    openssh::Call call = target.call;
    call.options.push_back({'T'});
    call.operands.push_back(wrapper_.around(task_.command, task_.input != nullptr));
    Deadline deadline = context_.deadline_for();
    return session::Router(*ways_[host].backend, context_.runner, ways_[host].options, deadline)
        .connect(call, target.vm);
}

std::optional<os::Command> Fleet::connect(std::size_t host, Limit limit) {
    const auto& [target, failure, word] = runs_[host].selected;
    try {
        if (failure) throw Error(*failure);
        if (!limit) return make_ready(host);
        // A thread cannot be stopped. One that is given up starts no command.
        auto connecting = std::async(std::launch::async, [this, host] { return make_ready(host); });
        if (connecting.wait_until(*limit) == std::future_status::ready) return connecting.get();
        const std::lock_guard lock(mutex_);
        given_up_.push_back(std::move(connecting));
        throw Error(sformat("no connection within the {} s of --timeout", task_.timeout->count()), "");
    } catch (const Error& error) {
        const std::string words = (failure ? error : error.about(target.vm.label())).what();
        log::record_error(words);
        output_.explain(host, "iapssh: " + words + "\n");
        return std::nullopt;
    }
}

Ending Fleet::attend(std::size_t host, const os::Command& ssh, Limit limit) {
    const resolve::Target& target = runs_[host].selected.target;
    const bool is_shared = ways_[host].options.reuse;
    // On a signal, gcloud kills its ssh and tunnel at once, and the VM is never told. Closed pipes do get through.
    os::Child child(ssh, is_shared ? os::Child::Orphan::signalled : os::Child::Orphan::left_alone);
    // So that the tunnel can say why it was lost.
    if (is_shared) session::note_caller({ways_[host].backend->config(), target.call, target.vm}, child.id());

    Wrapper wrapper = wrapper_;
    bool released = false;
    std::size_t fed = 0;
    for (;;) {
        // An open connection is spared the round trip. Any other may yet fail, and then nothing must have started.
        if (!released && (is_shared || wrapper.is_ready())) {
            released = true;
            child.send(Wrapper::go);
        }
        int awaited = -1;
        if (released && task_.input != nullptr && child.has_taken_all()) {
            const auto more = task_.input->after(fed);
            more ? child.send(*more) : child.end_input();
            fed += more ? more->size() : 0;
            if (more && more->empty()) awaited = task_.input->descriptor();
        }
        const auto [out, err, status] = child.wait(awaited);
        const bool is_late = limit && Steady::now() >= *limit;
        if (const std::string own = wrapper.unwrap(out, status || is_late); !own.empty()) output_.take(host, 1, own);
        if (!err.empty()) released ? output_.take(host, 2, err) : output_.explain(host, err);
        if (!status && !is_late) continue;

        if (!released) return Ending::unreached;
        if (!status && !is_shared) child.hang_up(Seconds(5));
        if (!status) return Ending::timed_out;
        if (*status == 255 && !wrapper.saw_exit_255()) return Ending::lost;
        if (!wrapper.is_ready()) {
            output_.explain(host, sformat("iapssh: the VM did not start sh, and ssh ended with {}\n", *status));
            return Ending::unreached;
        }
        runs_[host].status = *status;
        return Ending::exited;
    }
}

void Fleet::run(std::size_t first, std::size_t last, std::size_t at_once) {
    const auto work = [&](std::size_t index) {
        const std::size_t host = first + index;
        try {
            const Limit limit = task_.timeout ? Limit(Steady::now() + *task_.timeout) : std::nullopt;
            const auto ssh = connect(host, limit);
            runs_[host].ending = ssh ? attend(host, *ssh, limit) : Ending::unreached;
            output_.end_host(host);
        } catch (const std::exception& error) {
            // With its input or output gone, the whole run ends as it does on Ctrl-C.
            const std::lock_guard lock(mutex_);
            report(error);
            std::_Exit(1);
        }
    };
    os::for_each_in_parallel(last - first, work, at_once);
}

}  // namespace iapssh::cli
