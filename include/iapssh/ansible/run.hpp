#pragma once

#include "iapssh/ansible/command_line.hpp"
#include "iapssh/os/processes.hpp"

namespace iapssh::ansible {

// The Ansible run that this process descends from. Ansible tells its ssh nothing, so it is read from the process tree.
struct Run {
    os::Process process;
    CommandLine command_line;
    std::string folder;
    os::Environment environment;
};

std::optional<Run> find_calling_run();
// The run that the connection plugin names. It passes its folder and environment on, and no ancestor is looked at.
Run named_run(int id);

}  // namespace iapssh::ansible
