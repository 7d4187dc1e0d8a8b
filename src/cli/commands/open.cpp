// The open subcommand.
#include <mutex>

#include "base/json.hpp"
#include "cli/ssh/connect.hpp"
#include "cli/ssh/parse.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/os/child.hpp"
#include "iapssh/os/processes.hpp"
#include "iapssh/session/leases.hpp"

namespace iapssh::cli {
namespace {

constexpr std::size_t most_at_once = 32;
// What a connection that is opening may yet take, if gcloud carries it.
constexpr std::int64_t bytes_each = std::int64_t{100} << 20;

constexpr const char* worker_variable = "IAPSSH_INTERNAL_WORKER";

struct Tally {
    std::size_t started = 0;
    std::size_t ended = 0;
    std::size_t failed = 0;
};

// Does the jobs in order, until `go_on` says no or memory is short. Each fails by throwing.
Tally open_in_parallel(const std::vector<std::function<void()>>& jobs, const std::function<bool(const Tally&)>& go_on) {
    Tally tally;
    std::mutex mutex;
    // A thread that finds no room ends, and so fewer open at once as memory fills.
    const auto has_room = [&] {
        return session::can_spare(os::memory(),
                                  static_cast<std::int64_t>(tally.started - tally.ended + 1) * bytes_each);
    };
    const auto work = [&](std::size_t /*thread*/) {
        std::unique_lock lock(mutex);
        for (; go_on(tally) && tally.started < jobs.size() && has_room(); ++tally.ended) {
            const auto& job = jobs[tally.started++];
            lock.unlock();
            try {
                job();
                lock.lock();
            } catch (const std::exception& error) {
                lock.lock();
                ++tally.failed;
                show_progress("");
                report(error);
            }
        }
    };
    os::for_each_in_parallel(std::min(jobs.size(), most_at_once), work, most_at_once);
    return tally;
}

Words vector_in(const std::string& line) {
    const auto vector = json::parse(line).value_or(nullptr);
    if (!vector.is_array()) throw Error("a line of the input is not a JSON array", "", Fault::usage);
    Words words;
    for (const auto& word : json::items(vector)) words.push_back(json::text(word));
    return words;
}

void open_call(const Words& words) {
    try {
        open_ahead(parse_call(openssh::Tool::ssh, words));
    } catch (const Error& error) {
        log::info(std::string("not opened ahead: ") + error.what());
        if (error.fault() == Fault::throttled) throw;
    }
}

// Each call brings its own settings and log, which a process has only one of.
void open_call_in_child(const std::string& line, const std::function<bool()>& is_wanted) {
    os::Child child({{os::own_executable(), "open", "--calls"}, {{worker_variable, "1"}}}, {.error = 2});
    child.send(line);
    child.end_input();
    std::optional<int> status;
    while (!status && is_wanted()) status = child.wait().status;
    if (status != 0) throw Error("the rest is not opened ahead", "");
}

// One ssh vector per line, as a JSON array. The plugin sends these, and nobody reads the outcome.
int open_calls() {
    std::string input;
    for (std::string more = os::read_some(0); !more.empty(); more = os::read_some(0)) input += more;
    const Words lines = split_list(input, "\n");
    if (lines.size() == 1 && !os::take_env(worker_variable).empty()) {
        open_call(vector_in(lines.front()));
        return 0;
    }
    std::vector<std::function<void()>> jobs;
    std::optional<os::Process> run;
    const auto run_goes_on = [&] { return !run || os::is_running(run->id, run->started); };
    for (const auto& line : lines) {
        jobs.emplace_back([&] { open_call_in_child(line, run_goes_on); });
        for (const auto& word : vector_in(line)) {
            if (run || !word.starts_with("--run=")) continue;
            run = ansible::named_run(static_cast<int>(parse_count(after_last(word, '=')).value_or(0))).process;
        }
    }
    // What is left of a quota is for the forks.
    const Tally tally = open_in_parallel(jobs, [&](const Tally& now) { return now.failed == 0 && run_goes_on(); });
    return tally.ended - tally.failed == jobs.size() ? 0 : 1;
}

void open_host(Context& context, const resolve::Selected& selected) {
    const resolve::Target& target = selected.target;
    if (selected.failure) throw selected.failure->about(target.host.name);
    Deadline deadline = context.deadline_for();
    try {
        context.router_among_many(target, deadline).share(target.call, target.vm);
    } catch (const Error& error) {
        throw error.about(target.vm.label());
    }
}

}  // namespace

int run_open(const Arguments& arguments) {
    if (arguments.has("calls") && (!arguments.operands.empty() || !arguments.flags.empty())) {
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
    const Tally tally = open_in_parallel(jobs, [&](const Tally& now) {
        show_progress(sformat("Opening: {} of {} done", now.ended, jobs.size()));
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
