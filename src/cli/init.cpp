#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "iapssh/ansible/config_edit.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/os/command.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/system.hpp"

namespace iapssh::cli {
namespace {

std::string file_to_edit(const Arguments& arguments) {
    const std::string named = arguments.operands.empty() ? os::env("ANSIBLE_CONFIG") : arguments.operands.front();
    const std::string path = os::expand_path(named, os::current_folder(), os::environment());
    return os::is_folder(path) ? path + "/ansible.cfg" : path;
}

// Ansible looks bare names up on PATH, where an iapssh that is run from a build folder is not.
std::string program_prefix() {
    return os::find_program("iapscp") ? "" : os::parent_folder(os::own_executable()) + "/";
}

}  // namespace

int run_init(const Arguments& arguments) {
    const std::string path = file_to_edit(arguments);
    const auto info = os::file_info(path);
    const auto text = info ? os::read_file(path) : "";
    if (!text) throw errno_error("read " + path);
    const ansible::ConfigEdit edit = ansible::set_executables(*text, path, program_prefix());
    if (edit.changes.empty()) {
        print(path + " is already set up.\n");
        return 0;
    }

    const bool dry_run = arguments.has("dry-run");
    const std::string in_effect = info ? path : find_config(std::nullopt).path;
    if (!dry_run) {
        os::write_atomically(os::real_path(path), edit.text, info ? info->permissions : 0644, os::Keep::through_crash);
    }
    print((dry_run ? "Would change " : info ? "Changed " : "Created ") + path + ":\n");
    for (const auto& change : edit.changes) {
        print(paint(change, change.starts_with('+') ? Colour::green : Colour::red) + "\n");
    }
    if (dry_run) return 0;
    const ansible::Config now = find_config(std::nullopt);
    if (!now.ignored.empty()) log::warn("others can write to " + now.folder + ", so its ansible.cfg may be ignored");
    if (!in_effect.empty() && in_effect != now.path) {
        log::warn("Ansible reads one file, so this one hides " + in_effect);
    }
    return 0;
}

}  // namespace iapssh::cli
