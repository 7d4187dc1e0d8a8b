// The run subcommand.
#include <set>

#include "base/json.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/base/quoting.hpp"
#include "iapssh/cli/dispatch.hpp"
#include "iapssh/os/jobs.hpp"

namespace iapssh::cli {
namespace {

constexpr std::int64_t most_forks = 400;  // two descriptors each
constexpr std::size_t longest_line = std::size_t{1} << 20;
constexpr std::size_t largest_record = std::size_t{16} << 20;

struct HostRun {
    resolve::Selected selected;
    std::string name;
    std::array<std::string, 2> output{};  // all of it for JSON, and otherwise a line that has not ended
    bool truncated = false;
    int status = 0;
};

// sshd leaves a command without a terminal running when its caller goes. This one is ended by the end of its input.
std::string ending_with_caller(const Words& command) {
    const std::string script =
        "exec 3<&0; (read -r _ <&3; kill 0) >/dev/null 2>&1 & watcher=$!; "
        "\"${SHELL:-sh}\" -c \"$1\" </dev/null 3<&-; status=$?; kill $watcher; exit $status";
    return shell_join({"sh", "-c", script, "iapssh", join(command, " ")});
}

int start_on(Context& context, const HostRun& run, const Words& command) try {
    const auto& [target, failure, word] = run.selected;
    if (failure) throw Error(*failure);
    Deadline deadline = context.deadline_for();
    os::Command ssh;
    context.with_router(target, context.options_among_many(target), deadline,
                        [&](session::Router& router, const resolve::Target& at) {
                            openssh::Call call = at.call;
                            call.options.push_back({'T'});
                            call.operands.push_back(ending_with_caller(command));
                            ssh = router.connect(call, at.vm);
                        });
    os::exec(ssh);
} catch (const std::exception& error) {
    return report(error);
}

// Each VM once for each user.
std::vector<HostRun> runs_for(const std::vector<resolve::Selected>& selected) {
    std::vector<HostRun> runs;
    std::set<Words> seen;
    std::map<std::string, int> uses;
    for (const auto& one : selected) {
        const resolve::Target& target = one.target;
        const bool is_new = seen.insert({target.vm.path(), target.host.claims.value(resolve::Part::user)}).second;
        if (target.direct || (!one.failure && !is_new)) continue;
        runs.push_back({one, target.host.name});
        ++uses[target.host.name];
    }
    for (auto& run : runs) {
        const gce::Vm& vm = run.selected.target.vm;
        if (uses[run.name] > 1 && !run.selected.failure) run.name = join({vm.name, vm.zone, vm.project}, ".");
    }
    return runs;
}

std::string count_of_hosts(std::size_t count) {
    return sformat("{} host{}", count, count == 1 ? "" : "s");
}

std::string heading(const std::vector<HostRun>& runs, std::size_t direct, std::size_t forks) {
    std::map<std::string, int> projects;
    for (const auto& run : runs) ++projects[run.selected.failure ? "no known project" : run.selected.target.vm.project];
    Words parts;
    for (const auto& [project, count] : projects) {
        parts.push_back(projects.size() == 1 ? project : sformat("{} ({})", project, count));
    }
    return sformat("iapssh: running on {} in {}{}{}\n", count_of_hosts(runs.size()), join(parts, ", "),
                   runs.size() > forks ? sformat(", {} at a time", forks) : "",
                   direct > 0 ? ", and not on " + count_of_hosts(direct) + " outside IAP" : "");
}

// Whole lines, and with `all` the rest too.
void print_lines(HostRun& run, int stream, bool all) {
    std::string& pending = run.output.at(static_cast<std::size_t>(stream - 1));
    if (!pending.empty() && !pending.ends_with('\n') &&
        (all || pending.size() - (pending.rfind('\n') + 1) > longest_line)) {
        pending += '\n';
    }
    Words lines = split(pending, '\n');
    pending = std::move(lines.back());
    lines.pop_back();
    std::string text;
    for (const auto& line : lines) text += printable(run.name) + ": " + line + "\n";
    stream == 1 ? print(text) : print_error(text);
}

boost::json::object record_of(const HostRun& run) {
    const gce::Vm& vm = run.selected.target.vm;
    return {{"host", run.selected.target.host.name},
            {"vm", vm.name},
            {"zone", vm.zone},
            {"project", vm.project},
            {"status", run.status},
            {"stdout", valid_utf8(run.output[0])},
            {"stderr", valid_utf8(run.output[1])},
            {"truncated", run.truncated}};
}

}  // namespace

int run_run(const Arguments& arguments) {
    const auto forks = arguments.has("forks") ? parse_count(arguments.value("forks")).value_or(0) : 64;
    if (trim(join(arguments.command, "")).empty()) {
        throw Error("usage: iapssh run PATTERN... -- COMMAND", "See 'iapssh run --help'", Fault::usage);
    }
    if (forks < 1 || forks > most_forks) {
        throw Error("--forks cannot be '" + arguments.value("forks") + "'", sformat("Use 1 to {}", most_forks),
                    Fault::usage);
    }
    Context context(arguments.flags);
    const auto selected = context.select(arguments.operands, resolve::PlainWord::one_host);
    std::vector<HostRun> runs = runs_for(selected);
    if (runs.empty()) throw Error("those hosts are all outside IAP", "Reach them with Ansible or plain ssh");
    const auto direct = std::count_if(selected.begin(), selected.end(), [](auto& one) { return one.target.direct; });
    print_error(heading(runs, static_cast<std::size_t>(direct), static_cast<std::size_t>(forks)));
    context.confirm_users(selected);

    const bool as_json = arguments.has("json");
    const auto on_output = [&](std::size_t job, int stream, std::string_view bytes) {
        HostRun& run = runs[job];
        std::string& kept = run.output.at(static_cast<std::size_t>(stream - 1));
        run.truncated = run.truncated || kept.size() + bytes.size() > largest_record;
        kept += bytes.substr(0, largest_record - kept.size());
        if (!as_json) print_lines(run, stream, false);
    };
    const auto on_end = [&](std::size_t job, int status) {
        runs[job].status = status;
        for (int stream = 1; stream <= 2 && !as_json; ++stream) print_lines(runs[job], stream, true);
    };
    os::run_jobs({runs.size(), static_cast<std::size_t>(forks),
                  [&](std::size_t job) { return start_on(context, runs[job], arguments.command); }, on_output, on_end});

    Words failures;
    boost::json::array records;
    for (const auto& run : runs) {
        if (as_json) records.push_back(record_of(run));
        if (run.status != 0) {
            failures.push_back(
                sformat("{} ({})", run.name, run.status == 255 ? "no connection" : sformat("exit {}", run.status)));
        }
    }
    if (as_json) print(boost::json::serialize(records) + "\n");
    if (failures.empty()) return 0;
    print_error(sformat("iapssh: {} of {} failed: {}\n", failures.size(), count_of_hosts(runs.size()),
                        printable(join(failures, ", "))));
    return 1;
}

}  // namespace iapssh::cli
