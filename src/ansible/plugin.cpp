#include "iapssh/ansible/plugin.hpp"

#include <algorithm>

#include "iapssh/base/error.hpp"
#include "iapssh/os/files.hpp"

namespace iapssh::ansible {

#include "plugins.inc"

bool is_written_by_init(std::string_view text) {
    return text.starts_with("# Written by 'iapssh init");
}

std::string find_plugin(const Config& config, const std::string& kind, const std::string& file) {
    const Words usual = {os::home_folder() + "/.ansible/plugins/" + kind, "/usr/share/ansible/plugins/" + kind};
    for (const auto& folder :
         config.get_paths("ANSIBLE_" + upper(kind) + "_PLUGINS", "defaults", kind + "_plugins", ":").value_or(usual)) {
        if (os::exists(folder + "/" + file)) return folder + "/" + file;
    }
    return {};
}

std::string projects_plugin(const Config& config) {
    Words folders = config.get_paths("", "defaults", "connection_plugins", ":").value_or(Words{});
    append(folders, config.get_paths("ANSIBLE_CONNECTION_PLUGINS", "", "", ":").value_or(Words{}));
    folders.push_back(config.folder + "/connection_plugins");
    for (const auto& folder : folders) {
        std::string path = folder + "/" + plugin_file;
        if (is_written_by_init(os::read_start(path, 64).value_or(""))) return path;
    }
    return {};
}

bool has_skipped_plugin(const openssh::Call& call, const Run& run, const Config& config) {
    if (run.command_line.playbooks.empty() || projects_plugin(config).empty()) return false;
    // Once the plugin is loaded, a task's own command may call iapssh as a person would.
    return os::env("IAPSSH_INTERNAL_PLUGIN") != std::to_string(run.process.id) || is_from_connection(call, run);
}

bool is_plugin_flag(const std::string& name) {
    return name == "plugin-protocol" || name == "run" || name == "warnings" || name == "host-var";
}

bool is_from_plugin(const openssh::LongOptions& flags) {
    if (std::none_of(flags.begin(), flags.end(), [](auto& flag) { return is_plugin_flag(flag.name); })) return false;
    const auto* flag = openssh::find_option(flags, "plugin-protocol");
    const auto theirs = flag == nullptr ? 0 : parse_count(flag->value.value_or("")).value_or(0);
    if (theirs == plugin_protocol) return true;
    throw Error("this project's plugin is from another version of iapssh",
                theirs > plugin_protocol ? "Upgrade iapssh, or run 'iapssh init'" : "Run 'iapssh init'", Fault::usage);
}

}  // namespace iapssh::ansible
