#include "iapssh/ansible/run.hpp"

#include <algorithm>

#include "iapssh/openssh/intent.hpp"

namespace iapssh::ansible {

namespace {

// Ansible's workers are forks, with the same command line as the run.
os::Process first_of_forks(os::Process process) {
    for (auto parent = os::inspect_process(process.parent); parent && parent->argv == process.argv;
         parent = os::inspect_process(parent->parent)) {
        process = *parent;
    }
    return process;
}

}  // namespace

std::optional<os::Process> find_embedding_program(const openssh::Call& call) {
    // Ansible gives that option to every call, and makes each from a fork.
    if (!openssh::first_value(call, "connecttimeout")) return std::nullopt;
    auto caller = os::inspect_process(os::parent_id());
    if (caller && after_last(first_set(caller->argv), '/') == "sshpass") caller = os::inspect_process(caller->parent);
    if (!caller || !contains(lower(first_set(caller->argv)), "py")) return std::nullopt;
    const os::Process program = first_of_forks(*caller);
    return program.id != caller->id ? std::optional(program) : std::nullopt;
}

bool is_from_connection(const openssh::Call& call, const Run& run) {
    if (!openssh::first_value(call, "connecttimeout")) return false;
    // What the worker has started may be sshpass or a wrapper. A task's command would be a shell with one long word.
    Words started;
    for (auto process = os::inspect_process(os::own_id()); process && process->argv != run.process.argv;
         process = os::inspect_process(process->parent)) {
        started = process->argv;
    }
    return std::any_of(started.begin(), started.end(), [](auto& word) { return word.starts_with("ConnectTimeout="); });
}

std::optional<Run> find_calling_run() {
    for (auto process = os::inspect_process(os::parent_id()); process; process = os::inspect_process(process->parent)) {
        auto command_line = parse_command_line(process->argv);
        if (!command_line) continue;
        process = first_of_forks(*process);
        Run run{*process, std::move(*command_line), os::folder_of(process->id), os::environment_of(process->id)};
        if (run.folder.empty()) run.folder = os::current_folder();
        if (run.environment.empty()) run.environment = os::environment();
        return run;
    }
    return std::nullopt;
}

Run named_run(int id) {
    return {os::inspect_process(id).value_or(os::Process{id, 0, "", {}}), {}, os::current_folder(), os::environment()};
}

}  // namespace iapssh::ansible
