// The run subcommand.
#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "cli/run/fleet.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/signals.hpp"

namespace iapssh::cli {
namespace {

constexpr std::size_t usual_forks = 64;
constexpr std::size_t most_forks = 400;
constexpr std::size_t most_unconfirmed = 10;
constexpr std::size_t most_in_batch = 1'000'000;

struct RunFlags {
    std::size_t forks = usual_forks;
    std::size_t batch = most_in_batch;
    std::optional<Seconds> timeout{};
    Output::Form form = Output::Form::lines;
};

Error wrong_value(const Arguments& arguments, const std::string& name, const std::string& remedy) {
    return {sformat("--{} cannot be '{}'", name, arguments.value(name)), remedy, Fault::usage};
}

std::size_t count_in(const Arguments& arguments, const std::string& name, std::size_t most) {
    const auto count = static_cast<std::size_t>(parse_count(arguments.value(name)).value_or(0));
    if (count < 1 || count > most) throw wrong_value(arguments, name, sformat("Use 1 to {}", most));
    return count;
}

RunFlags run_flags_of(const Arguments& arguments) {
    if (trim(join(arguments.command, "")).empty()) {
        throw Error("usage: iapssh run PATTERN... -- COMMAND", "See 'iapssh run --help'", Fault::usage);
    }
    Words forms = {"dry-run", "json", "fold", "output-dir"};
    std::erase_if(forms, [&](const std::string& name) { return !arguments.has(name); });
    // A dry run is the same line with one more word.
    if (forms.size() > 1 && forms[0] == "dry-run" && forms[1] != "json") forms.erase(forms.begin());
    if (forms.size() > 1) refuse_idle_flag("run with --" + forms[0], forms[1]);
    if (arguments.has("output-dir") && arguments.value("output-dir").empty()) {
        throw wrong_value(arguments, "output-dir", "Name a folder");
    }
    RunFlags flags;
    if (arguments.has("json")) flags.form = Output::Form::json;
    if (arguments.has("fold")) flags.form = Output::Form::folded;
    if (arguments.has("output-dir")) flags.form = Output::Form::files;
    if (arguments.has("batch")) {
        flags.batch = count_in(arguments, "batch", most_in_batch);
        flags.forks = most_forks;
    }
    if (arguments.has("forks")) flags.forks = count_in(arguments, "forks", most_forks);
    if (arguments.has("timeout")) {
        flags.timeout = parse_duration(arguments.value("timeout")).value_or(Seconds(0));
        if (flags.timeout < Seconds(1) || flags.timeout > std::chrono::days(365)) {
            throw wrong_value(arguments, "timeout", "Write a time such as 30 or 5m");
        }
    }
    return flags;
}

// "3 hosts in shop-prod", and what else is worth knowing first.
std::string extent_of(const std::vector<HostRun>& runs, const std::vector<resolve::Selected>& selected,
                      const RunFlags& flags) {
    const auto projects = projects_of(runs);
    Words parts;
    for (const auto& [project, count] : projects) {
        parts.push_back(static_cast<std::size_t>(count) == runs.size() ? project : sformat("{} ({})", project, count));
    }
    const auto direct = std::count_if(selected.begin(), selected.end(), [](auto& one) { return one.target.direct; });
    return sformat(
        "{} in {}{}{}{}", count_of_hosts(runs.size()), join(parts, ", "),
        runs.size() > flags.batch ? sformat(", in batches of {}", flags.batch) : "",
        std::min(runs.size(), flags.batch) > flags.forks ? sformat(", {} at a time", flags.forks) : "",
        direct > 0 ? ", and not on " + count_of_hosts(static_cast<std::size_t>(direct)) + " outside IAP" : "");
}

void confirm_extent(const std::vector<HostRun>& runs, const std::string& extent) {
    if ((runs.size() <= most_unconfirmed && projects_of(runs).size() <= 1) || !is_at_terminal()) return;
    Words labels;
    for (const auto& run : runs) labels.push_back(run.label);
    if (ask_person(sformat("{}. Run on {}?", join_some(labels, 20), extent))) return;
    throw Error("nothing was run", "--dry-run lists the hosts, and --yes skips the question");
}

bool stdin_is_input() {
    const auto input = os::file_info("/dev/fd/0");
    return !os::is_terminal(0) && !(input && input->identity == os::file_info("/dev/null").value_or(*input).identity);
}

}  // namespace

int run_run(const Arguments& arguments) {
    const RunFlags flags = run_flags_of(arguments);
    Context context(arguments.flags);
    const auto selected = context.select(arguments.operands, resolve::PlainWord::one_vm);
    for (const auto& one : selected) {
        if (one.failure && !one.word.empty()) throw Error(*one.failure);
    }
    std::vector<HostRun> runs = runs_for(selected);
    if (runs.empty()) throw Error("those hosts are all outside IAP", "Reach them with Ansible or plain ssh");
    if (arguments.has("dry-run")) {
        print(plan_of(runs));
        return std::any_of(runs.begin(), runs.end(), [](auto& run) { return run.selected.failure.has_value(); }) ? 1
                                                                                                                 : 0;
    }
    // If no host could be resolved, each says why.
    const std::string extent = projects_of(runs).empty() ? "" : extent_of(runs, selected, flags);
    if (!arguments.has("yes") && !extent.empty()) confirm_extent(runs, extent);
    std::optional<SharedInput> input;
    if (!arguments.has("no-input") && stdin_is_input()) input.emplace(0);
    Printer printer;
    Output output(runs, printer, flags.form, arguments.value("output-dir"));
    if (!extent.empty()) print_error("iapssh: running on " + extent + "\n");
    context.confirm_users(selected);

    Fleet fleet(context, runs, {join(arguments.command, " "), input ? &*input : nullptr, flags.timeout}, output,
                printer);
    os::catch_signals();
    const auto has_failure = [&] { return std::any_of(runs.begin(), runs.end(), std::mem_fn(&HostRun::has_failed)); };
    for (std::size_t first = 0; first < runs.size() && !has_failure() && !fleet.is_interrupted();
         first += flags.batch) {
        fleet.run(first, std::min(first + flags.batch, runs.size()), flags.forks);
    }
    output.end();
    printer.put(2, summary_of(runs, fleet.is_interrupted()));
    const int signal = os::release_signals();
    // Whoever has typed Ctrl-C can type it again. A program that sends a signal expects the end.
    printer.finish(signal == 0 || signal == SIGINT ? std::nullopt : std::optional(Seconds(5)));
    if (signal != 0) std::raise(signal);
    if (fleet.is_still_connecting()) std::_Exit(1);
    return has_failure() || printer.has_failed() ? 1 : 0;
}

}  // namespace iapssh::cli
