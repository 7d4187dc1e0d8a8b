#include <algorithm>
#include <functional>

#include "iapssh/ansible/inventory.hpp"
#include "iapssh/os/files.hpp"

namespace iapssh::ansible {
namespace {

constexpr int max_folder_depth = 16;

void walk(const std::string& path, const std::function<void(const std::string&)>& visit, int depth = 0) {
    visit(path);
    if (depth == max_folder_depth || path.ends_with("/host_vars") || !os::is_folder(path)) return;
    for (const auto& name : os::list_folder(path)) {
        if (!name.starts_with('.')) walk(path + "/" + name, visit, depth + 1);
    }
}

// The folders in which Ansible looks for group_vars and host_vars.
Words vars_folders(const Inventory& inventory) {
    Words folders = {inventory.config.folder};
    for (const auto& source : inventory.sources) {
        const std::string folder = os::is_folder(source) ? source : os::parent_folder(source);
        if (source.starts_with('/') && !has_word(folders, folder)) folders.push_back(folder);
    }
    return folders;
}

// A script, or a plugin's configuration. Ansible renders nothing in other files when it lists them.
bool is_program(const std::string& path) {
    const auto info = os::file_info(path);
    if (!info || !info->regular) return false;
    if ((info->permissions & 0111U) != 0) return true;
    return (path.ends_with(".yml") || path.ends_with(".yaml")) && contains(os::MappedFile(path).bytes(), "plugin");
}

// Whether the user's own plugins, or a program for vault passwords, take part in reading any inventory.
bool has_extensions(const Config& config) {
    const Words enabled =
        split_list(config.get("ANSIBLE_INVENTORY_ENABLED", "inventory", "enable_plugins").value_or(""), ",");
    const auto known = [](const std::string& name) {
        return has_word({"host_list", "script", "auto", "yaml", "ini", "toml", "constructed", "gcp_compute"},
                        after_last(name, '.'));
    };
    return !std::all_of(enabled.begin(), enabled.end(), known) ||
           config.get("ANSIBLE_VARS_ENABLED", "defaults", "vars_plugins_enabled") ||
           config.get("ANSIBLE_VARS_PLUGINS", "defaults", "vars_plugins") ||
           os::exists(config.folder + "/vars_plugins") ||
           is_program(first_set(config.get_paths("ANSIBLE_VAULT_PASSWORD_FILE", "defaults", "vault_password_file", "\n")
                                    .value_or(Words{})));
}

// What shells, terminals, login sessions and the programs that call ssh set for themselves.
bool is_noise(const std::string& variable) {
    for (const char* prefix : {"IAPSSH_", "COMP_", "TERM_", "TMUX", "XDG_SESSION_", "ITERM_", "KITTY_", "KONSOLE_",
                               "GNOME_TERMINAL_", "ALACRITTY_", "WEZTERM_", "VSCODE_", "WT_", "RSYNC_", "GIT_SSH"}) {
        if (variable.starts_with(prefix)) return true;
    }
    static const Words names = split_list(
        "_ PWD OLDPWD SHLVL COLUMNS LINES TERM COLORTERM NO_COLOR WINDOWID WINDOW STY GPG_TTY XDG_VTNR SSH_TTY "
        "SSH_CLIENT SSH_CONNECTION SSH_AUTH_SOCK SSH_AGENT_PID SECURITYSESSIONID GIT_PROTOCOL GIT_EXEC_PATH GIT_PREFIX",
        " ");
    return has_word(names, variable);
}

}  // namespace

Inventory locate_inventory(const Config& config, const std::optional<Run>& run, const std::optional<Words>& chosen) {
    Inventory inventory{config, run};
    if (chosen) {
        inventory.sources = *chosen;
    } else if (run && !run->command_line.inventories.empty()) {
        for (const auto& source : run->command_line.inventories) {
            const bool host_list = contains(source, ",") && !os::exists(os::absolute_path(source, run->folder));
            inventory.sources.push_back(host_list ? source : os::expand_path(source, run->folder, run->environment));
        }
    } else {
        inventory.sources = config.default_inventory();
    }
    return inventory;
}

std::string stamp_of(const Inventory& inventory) {
    std::string stamp;
    const auto add = [&](const std::string& path) { stamp += path + " " + os::file_stamp(path) + "\n"; };
    add(inventory.config.path);
    bool runs_programs = has_extensions(inventory.config);
    for (const auto& source : inventory.sources) {
        stamp += source + "\n";
        walk(source, [&](const std::string& path) {
            add(path);
            runs_programs = runs_programs || (!contains(path, "/group_vars/") && is_program(path));
        });
    }
    for (const auto& folder : vars_folders(inventory)) {
        walk(folder + "/group_vars", add);
        add(folder + "/host_vars");
    }
    for (const auto& [name, value] : inventory.config.environment) {
        const bool counts = runs_programs ? !is_noise(name) : name.starts_with("ANSIBLE_") || name == "HOME";
        if (counts) stamp += name + "=" + value + '\0';
    }
    return stamp;
}

std::int64_t host_vars_modified(const Inventory& inventory, const std::string& host) {
    std::int64_t latest = 0;
    const auto note = [&](const std::string& path) {
        if (const auto info = os::file_info(path)) latest = std::max(latest, info->modified);
    };
    for (const auto& folder : vars_folders(inventory)) {
        if (!os::exists(folder + "/host_vars")) continue;
        for (const char* ending : {"", ".yml", ".yaml", ".json"}) walk(folder + "/host_vars/" + host + ending, note);
    }
    return latest;
}

}  // namespace iapssh::ansible
