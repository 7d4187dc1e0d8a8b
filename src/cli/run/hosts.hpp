#pragma once

#include "iapssh/resolve/selection.hpp"

namespace iapssh::cli {

enum class Ending {
    skipped,    // an earlier batch failed, or the run was interrupted before it began here
    unreached,  // the command is sure not to have started
    lost,       // it may have done anything
    timed_out,
    interrupted,
    exited,
};

struct EndingNames {
    const char* outcome;  // in JSON
    const char* words;    // in the summary
};
EndingNames names_of(Ending ending);

// One VM's part in a run.
struct HostRun {
    resolve::Selected selected;
    std::string label;  // no other has it
    Ending ending = Ending::skipped;
    int status = 255;            // the command's, if it exited
    bool may_still_run = false;  // its end has not been seen

    [[nodiscard]] bool has_failed() const { return ending != Ending::skipped && status != 0; }
};

// Each VM once, without the direct hosts. Throws if two hosts are one VM with different users or ports.
std::vector<HostRun> runs_for(const std::vector<resolve::Selected>& selected);

std::string count_of_hosts(std::size_t count);
// How many of them each project has. Those that could not be resolved have none.
std::map<std::string, int> projects_of(const std::vector<HostRun>& runs);
// A table of the VMs and users.
std::string plan_of(const std::vector<HostRun>& runs);
// The lines that name those that failed and those that were left, and after an interruption the others too.
std::string summary_of(const std::vector<HostRun>& runs, bool was_interrupted);

}  // namespace iapssh::cli
