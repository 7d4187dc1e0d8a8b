#include "iapssh/ansible/run.hpp"

namespace iapssh::ansible {

std::optional<Run> find_calling_run() {
    for (auto process = os::inspect_process(os::parent_id()); process; process = os::inspect_process(process->parent)) {
        auto command_line = parse_command_line(process->argv);
        if (!command_line) continue;
        // Workers are forks, with the same command line as the run.
        for (auto parent = os::inspect_process(process->parent); parent && parent->argv == process->argv;
             parent = os::inspect_process(parent->parent)) {
            process = parent;
        }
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
