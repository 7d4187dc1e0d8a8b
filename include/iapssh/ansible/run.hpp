#pragma once

#include "iapssh/ansible/command_line.hpp"
#include "iapssh/openssh/call.hpp"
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
// A Python program that runs Ansible in its own process, as pytest-ansible does, if the call is that Ansible's.
// Nothing shows which inventory it uses.
std::optional<os::Process> find_embedding_program(const openssh::Call& call);

// Whether the run's own connection has made the call, and not some command of a task.
bool is_from_connection(const openssh::Call& call, const Run& run);

// The run that the connection plugin names. It passes its folder and environment on, and no ancestor is looked at.
Run named_run(int id);

}  // namespace iapssh::ansible
