#include "cli/run/hosts.hpp"

#include "cli/terminal.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/openssh/intent.hpp"
#include "iapssh/os/sockets.hpp"

namespace iapssh::cli {
namespace {

// Under OS Login the profile's user takes its place.
std::string asked_user(const resolve::Target& target) {
    return first_set({openssh::user_of(target.call), os::user_name()});
}

int asked_port(const resolve::Target& target) {
    return openssh::port_of(target.call).value_or(22);
}

void require_same_login(const resolve::Target& first, const resolve::Target& second) {
    const auto login = [](const auto& target) {
        return sformat("as {} on port {}", asked_user(target), asked_port(target));
    };
    if (login(first) == login(second)) return;
    throw Error(sformat("{} {} and {} {} are one VM, {}", first.host.name, login(first), second.host.name,
                        login(second), first.vm.label()),
                "Choose one of them: each VM runs the command once");
}

std::string words_for_ending(const HostRun& run) {
    const std::string words = names_of(run.ending).words;
    if (run.ending == Ending::exited) return sformat("{} {}", words, run.status);
    return run.may_still_run && run.ending != Ending::lost ? words + ", may still run" : words;
}

}  // namespace

EndingNames names_of(Ending ending) {
    static const std::map<Ending, EndingNames> names = {{Ending::skipped, {"skipped", "not run"}},
                                                        {Ending::unreached, {"unreached", "never connected"}},
                                                        {Ending::lost, {"lost", "link lost, may have run"}},
                                                        {Ending::timed_out, {"timed-out", "timed out"}},
                                                        {Ending::interrupted, {"interrupted", "interrupted"}},
                                                        {Ending::exited, {"exited", "exit"}}};
    return names.at(ending);
}

std::vector<HostRun> runs_for(const std::vector<resolve::Selected>& selected) {
    std::vector<HostRun> runs;
    std::map<std::string, const resolve::Target*> seen;
    std::map<std::string, int> uses;
    for (const auto& one : selected) {
        const resolve::Target& target = one.target;
        if (target.direct) continue;
        if (!one.failure) {
            const auto [first, is_new] = seen.emplace(target.vm.path(), &target);
            require_same_login(*first->second, target);
            if (!is_new) continue;
        }
        const bool is_address = !one.failure && os::is_address(target.host.name);
        runs.push_back({one, is_address ? target.vm.name : target.host.name});
        ++uses[runs.back().label];
    }
    for (auto& run : runs) {
        const gce::Vm& vm = run.selected.target.vm;
        if (uses[run.label] > 1 && !run.selected.failure) run.label = join({vm.name, vm.zone, vm.project}, ".");
    }
    return runs;
}

std::string count_of_hosts(std::size_t count) {
    return sformat("{} host{}", count, count == 1 ? "" : "s");
}

std::map<std::string, int> projects_of(const std::vector<HostRun>& runs) {
    std::map<std::string, int> projects;
    for (const auto& run : runs) {
        if (!run.selected.failure) ++projects[run.selected.target.vm.project];
    }
    return projects;
}

std::string plan_of(const std::vector<HostRun>& runs) {
    std::vector<Words> rows = {{"HOST", "VM", "ZONE", "PROJECT", "USER", "PORT"}};
    for (const auto& run : runs) {
        const auto& [target, failure, word] = run.selected;
        rows.push_back(failure ? Words{target.host.name, "?", "?", "?", "?", failure->cause()}
                               : Words{target.host.name, target.vm.name, target.vm.zone, target.vm.project,
                                       asked_user(target), std::to_string(asked_port(target))});
    }
    return table(rows);
}

std::string summary_of(const std::vector<HostRun>& runs, bool was_interrupted) {
    Words finished;
    Words failed;
    Words left;
    for (const auto& run : runs) {
        if (run.has_failed()) failed.push_back(sformat("{} ({})", run.label, words_for_ending(run)));
        if (run.ending == Ending::skipped) left.push_back(run.label);
        if (run.status == 0 && was_interrupted) finished.push_back(run.label);
    }
    const auto line = [](const std::string& heading, const Words& hosts) {
        return hosts.empty() ? "" : sformat("iapssh: {}: {}\n", heading, printable(join(hosts, ", ")));
    };
    return line("finished on " + count_of_hosts(finished.size()), finished) +
           line(sformat("{} of {} failed", failed.size(), count_of_hosts(runs.size())), failed) +
           line("not run on " + count_of_hosts(left.size()), left);
}

}  // namespace iapssh::cli
