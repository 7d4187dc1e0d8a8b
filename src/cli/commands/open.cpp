#include <algorithm>

#include "base/json.hpp"
#include "cli/ssh/connect.hpp"
#include "cli/ssh/parse.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/os/processes.hpp"
#include "iapssh/session/leases.hpp"

namespace iapssh::cli {
namespace {

constexpr std::size_t most_at_once = 32;
// What a connection that is opening may yet take, if gcloud carries it.
constexpr std::int64_t bytes_each = std::int64_t{100} << 20;

struct Tally {
    std::size_t started = 0;
    std::size_t ended = 0;
    std::size_t failed = 0;
};

// Does the jobs in processes of their own, until `go_on` says no or memory is short. Each fails by throwing.
Tally run_jobs(const std::vector<std::function<void()>>& jobs, const std::function<bool(const Tally&)>& go_on) {
    os::Workers workers;
    Tally tally;
    while (go_on(tally)) {
        const auto opening = static_cast<std::int64_t>(workers.running());
        if (tally.started < jobs.size() && workers.running() < most_at_once &&
            session::can_spare(os::memory(), (opening + 1) * bytes_each)) {
            workers.start([&job = jobs[tally.started++]] {
                try {
                    job();
                    return 0;
                } catch (const std::exception& error) {
                    show_progress("");
                    return report(error);
                }
            });
        } else if (workers.running() == 0) {
            break;
        } else {
            for (const int status : workers.collect()) {
                ++tally.ended;
                if (status != 0) ++tally.failed;
            }
        }
    }
    return tally;
}

// One ssh vector per line, as a JSON array. The plugin sends these, and nobody reads the outcome.
int open_calls() {
    std::vector<std::function<void()>> jobs;
    std::optional<os::Process> run;
    for (const auto& line : split_list(os::read_all(0), "\n")) {
        const auto vector = json::parse(line).value_or(nullptr);
        if (!vector.is_array()) throw Error("a line of the input is not a JSON array", "", Fault::usage);
        Words words;
        for (const auto& word : json::items(vector)) words.push_back(json::text(word));
        jobs.emplace_back([words] {
            try {
                open_ahead(parse_call(openssh::Tool::ssh, words));
            } catch (const Error& error) {
                log::info(std::string("not opened ahead: ") + error.what());
                if (error.fault() == Fault::throttled) throw;
            }
        });
        if (!run && !words.empty() && words[0].starts_with("--run=")) {
            run = ansible::named_run(static_cast<int>(parse_count(after_last(words[0], '=')).value_or(0))).process;
        }
    }
    // What is left of a quota is for the forks.
    run_jobs(jobs,
             [&](const Tally& now) { return now.failed == 0 && (!run || os::is_running(run->id, run->started)); });
    return 0;
}

void open_host(Context& context, const resolve::Selected& selected) {
    if (selected.failure) throw selected.failure->about(selected.target.host.name);
    const session::ConnectOptions options = context.options_among_many(selected.target);
    Deadline deadline = context.deadline_for();
    context.with_router(selected.target, options, deadline,
                        [&](session::Router& router, const resolve::Target& at) { router.share(at.call, at.vm); });
}

}  // namespace

int run_open(const Arguments& arguments) {
    if (arguments.has("calls") != arguments.operands.empty() || (arguments.has("calls") && !arguments.flags.empty())) {
        throw Error("usage: iapssh open PATTERN...", "See 'iapssh open --help'", Fault::usage);
    }
    if (arguments.has("calls")) return open_calls();
    Context context(arguments.flags);
    if (!context.settings.reuse) {
        throw Error("with reuse = no, no call would use them", "Set reuse = yes", Fault::usage);
    }
    std::vector<std::function<void()>> jobs;
    const auto selected = context.select(arguments.operands, resolve::PlainWord::one_host);
    context.confirm_users(selected);
    for (const auto& one : selected) {
        if (!one.target.direct) jobs.emplace_back([&] { open_host(context, one); });
    }
    std::optional<std::size_t> shown;
    const Tally tally = run_jobs(jobs, [&](const Tally& now) {
        if (std::exchange(shown, now.ended) != now.ended) {
            show_progress(sformat("Opening: {} of {} done", now.ended, jobs.size()));
        }
        return true;
    });
    show_progress("");
    print(sformat("Opened {} of {}.\n", tally.ended - tally.failed, jobs.size()));
    if (tally.started < jobs.size()) {
        throw Error("there is too little memory for the rest", "Open fewer, or set tunnel = native");
    }
    return tally.failed == 0 ? 0 : 1;
}

}  // namespace iapssh::cli
