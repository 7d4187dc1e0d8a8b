#include "cli/run/fleet.hpp"

#include "iapssh/base/format.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/os/signals.hpp"
#include "iapssh/session/leases.hpp"

namespace iapssh::cli {
namespace {

using openssh::keyword;

// For a VM to say that a command has started, and again to end it.
constexpr Seconds time_to_answer{10};
// For the rest of the output of a command that has ended.
constexpr Seconds time_to_drain{5};

os::Command to_master(os::Command ssh, const std::string& operation) {
    ssh.argv.insert(ssh.argv.begin() + 1, {"-O", operation});
    return ssh;
}

openssh::Call reading_a_line(openssh::Call call) {
    call.operands.emplace_back(line_reader);
    return call;
}

}  // namespace

bool Fleet::is_interrupted() const {
    return os::caught_signal() != 0 || printer_.has_failed();
}

bool Fleet::must_stop(const Host& host) const {
    return is_interrupted() || Steady::now() >= host.limit;
}

Error Fleet::too_late() const {
    return {sformat("no connection within the {} s of --timeout", task_.timeout.value_or(Seconds(0)).count()), "",
            Fault::timed_out};
}

// A thread cannot be stopped. One that is given up starts no command.
os::Command Fleet::connect(const Host& host, const openssh::Call& call) {
    auto connecting = std::async(std::launch::async, [this, &target = host.target, call] {
        Deadline deadline = context_.deadline_for();
        return context_.router_among_many(target, deadline).connect(call, target.vm);
    });
    while (connecting.wait_for(Milliseconds(100)) != std::future_status::ready && !must_stop(host)) {
    }
    if (!must_stop(host)) return connecting.get();
    const std::lock_guard lock(mutex_);
    given_up_.push_back(std::move(connecting));
    throw too_late();
}

void Fleet::visit(const Host& host) {
    const resolve::Target& target = host.target;
    // Forwards and a command in ssh_config are meant for a shell on one host.
    openssh::Call call = target.call;
    call.options.insert(call.options.begin(),
                        {keyword("ClearAllForwardings", "yes"), keyword("RemoteCommand", "none")});
    call.options.push_back({'T'});
    if (!context_.settings.reuse || !session::can_share(call, false)) return visit_unshared(host, call);
    const os::Command ssh = connect(host, reading_a_line(call));
    Deadline deadline = context_.deadline_for();
    attend(host, ssh, context_.router_among_many(target, deadline).socket_for(call, target.vm));
}

// With a master that no other call will find, as a script would make one. The token keeps the path from being made.
void Fleet::visit_unshared(const Host& host, const openssh::Call& call) {
    const gce::Vm& vm = host.target.vm;
    openssh::Call opening = call;
    opening.options.push_back({'S', "/%C-" + mark_});
    opening.options.insert(opening.options.begin(), {{'M'}, {'N'}, keyword("ControlPersist", "no")});
    const session::Socket socket = session::NamedMaster::of(opening, vm, false)->socket();
    os::Child master(connect(host, opening));
    session::note_carrier(socket, master.id());
    const auto goes_on = [&] {
        const os::Child::News news = master.wait();
        if (!news.err.empty()) output_.explain(host.index, news.err);
        return !news.status;
    };
    auto open = socket.open_master();
    for (; !open; open = socket.open_master()) {
        if (!goes_on()) return;
        if (must_stop(host)) throw too_late();
    }
    const os::Command ssh = session::session_command(reading_a_line(call), vm, open->login, {"false"}, {socket.path()});
    attend(host, ssh, socket);
    if (runs_[host.index].ending == Ending::lost && !goes_on()) return;
    // On a signal, gcloud kills its ssh and tunnel at once, and the VM is never told.
    ask(to_master(ssh, "exit"), "");
    master.hang_up(Seconds(2));
}

// Gives the descriptor to wait for, if the input has nothing just now.
int Fleet::feed(os::Child& child, std::size_t& fed) {
    if (!child.has_taken_all()) return -1;
    const auto more = task_.input != nullptr ? task_.input->after(fed) : std::nullopt;
    more ? child.send(*more) : child.end_input();
    fed += more ? more->size() : 0;
    return more && more->empty() ? task_.input->descriptor() : -1;
}

// The status of an ssh with that input; -1 if it takes too long.
int Fleet::ask(const os::Command& ssh, const std::string& line) try {
    os::Child child(ssh);
    child.send(line);
    child.end_input();
    for (const auto limit = Steady::now() + time_to_answer; Steady::now() < limit && !os::is_signal_repeated();) {
        if (const auto status = child.wait().status) return *status;
    }
    return -1;
} catch (const Error& error) {
    log::info(error.what());
    return -1;
}

void Fleet::attend(const Host& host, const os::Command& ssh, const session::Socket& socket) {
    HostRun& run = runs_[host.index];
    Scripts scripts(mark_);
    os::Child child(ssh);
    session::note_caller(socket, child.id());  // so that the tunnel can say why it was lost
    child.send(scripts.to_start(task_.command));

    std::optional<int> status;
    std::size_t fed = 0;
    const auto step = [&](bool is_ending) {
        try {
            const auto news = is_ending ? child.wait() : child.wait(feed(child, fed), !printer_.is_full());
            status = news.status;
            if (const auto own = scripts.own_part(1, news.out); !own.empty()) output_.take(host.index, 1, own);
            if (const auto own = scripts.own_part(2, news.err); !own.empty()) output_.take(host.index, 2, own);
        } catch (const std::exception& error) {
            printer_.fail(error);
        }
    };
    const auto read_for = [&](Seconds time, const auto& is_enough) {
        const auto limit = Steady::now() + time;
        while (!status && !is_enough() && Steady::now() < limit && !os::is_signal_repeated()) step(true);
    };
    while (!status && !must_stop(host)) step(false);

    // The input stays open until the command has been ended.
    const Ending stopped = is_interrupted() ? Ending::interrupted : Ending::timed_out;
    read_for(time_to_answer, [&] { return scripts.has_started(); });
    int answer = status ? status_had_finished : -1;
    if (!status && scripts.has_started()) answer = ask(ssh, scripts.to_end(task_.input != nullptr));
    const bool is_gone = answer == status_ended || answer == status_had_finished;
    read_for(is_gone ? time_to_drain : Seconds(1), [] { return false; });

    if (const auto text = scripts.preamble(); !text.empty()) output_.explain(host.index, text);
    if (!status || answer != status_had_finished) {
        run.ending = stopped;
        // What has left the session may still hold its output open.
        run.may_still_run = !is_gone || !status;
    } else if (status == 255 && ask(to_master(ssh, "check"), "") != 0) {
        run.ending = Ending::lost;
        run.may_still_run = true;
    } else if (scripts.has_started()) {
        run.ending = Ending::exited;
        run.status = *status;
    } else {
        throw Error(sformat("the VM did not start sh, and ssh ended with {}", *status), "");
    }
}

void Fleet::note_progress(std::size_t index, bool is_done) {
    const std::lock_guard lock(mutex_);
    is_done ? static_cast<void>(std::erase(running_, runs_[index].label)) : running_.push_back(runs_[index].label);
    done_ += is_done ? 1 : 0;
    const std::string awaited = running_.empty() ? "" : "; waiting for " + printable(join_some(running_, 3));
    printer_.set_progress(sformat("{} of {} done{}", done_, count_of_hosts(runs_.size()), awaited));
}

void Fleet::see_to(std::size_t index) {
    HostRun& run = runs_[index];
    const auto& [target, failure, word] = run.selected;
    run.ending = Ending::unreached;
    try {
        if (failure) throw Error(*failure);
        visit({index, target, task_.timeout ? Steady::now() + *task_.timeout : Steady::time_point::max()});
    } catch (const Error& error) {
        if (error.fault() == Fault::timed_out && is_interrupted()) {
            run.ending = Ending::skipped;
            return;
        }
        const std::string words = (failure ? error : error.about(target.vm.label())).what();
        log::record_error(words);
        output_.explain(index, "iapssh: " + words + "\n");
    }
    output_.end_host(index);
}

void Fleet::run(std::size_t first, std::size_t last, std::size_t at_once) {
    const auto work = [&](std::size_t offset) {
        if (is_interrupted()) return;
        note_progress(first + offset, false);
        try {
            see_to(first + offset);
        } catch (const std::exception& error) {
            printer_.fail(error);
        }
        note_progress(first + offset, true);
    };
    os::for_each_in_parallel(last - first, work, at_once);
}

}  // namespace iapssh::cli
