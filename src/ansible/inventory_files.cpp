#include <algorithm>
#include <functional>
#include <set>

#include "ansible/dependencies.hpp"
#include "iapssh/ansible/inventory.hpp"
#include "iapssh/os/files.hpp"

namespace iapssh::ansible {
namespace {

// Each folder is entered once, however many links lead to it.
class Walk {
public:
    explicit Walk(std::function<void(const std::string&)> visit) : visit_(std::move(visit)) {}

    void operator()(const std::string& path) {
        const auto info = os::file_info(path);
        if (info) visit_(path);
        if (!info || !info->folder || path.ends_with("/host_vars") || !entered_.insert(info->identity).second) return;
        for (const auto& name : os::list_folder(path)) {
            if (!name.starts_with('.')) (*this)(path + "/" + name);
        }
    }

private:
    std::function<void(const std::string&)> visit_;
    std::set<std::string> entered_;
};

// A folder's own times change with every file that is made in it, even a hidden one.
std::string stamp_line(const std::string& path) {
    return path + " " + (os::is_folder(path) && !path.ends_with("/host_vars") ? "" : os::file_identity(path)) + "\n";
}

// The folders in which Ansible looks for group_vars and host_vars.
Words vars_folders(const Inventory& inventory) {
    Words folders = {inventory.config.folder};
    for (const auto& source : inventory.sources) {
        const std::string folder = os::is_folder(source) ? source : os::parent_folder(source);
        if (source.starts_with('/')) append_new(folders, {folder});
    }
    const Config& config = inventory.config;
    append_new(folders, config.get_paths("ANSIBLE_PLAYBOOK_DIR", "defaults", "playbook_dir", "\n").value_or(Words{}));
    for (const auto& folder : playbook_folders(inventory)) {
        if (!folder.empty()) append_new(folders, {os::expand_path(folder, config.folder, config.environment)});
    }
    return folders;
}

Dependencies dependencies_of(const Inventory& inventory) {
    const Config& config = inventory.config;
    Dependencies dependencies(config);
    Walk walk([&](const std::string& path) {
        if (!contains(path, "/group_vars/")) dependencies.add_source(path);
    });
    for (const auto& source : inventory.sources) walk(source);
    Words plugins = {"$ANSIBLE_HOME/plugins/vars", "~/.ansible/plugins/vars", "/usr/share/ansible/plugins/vars"};
    for (auto& folder : plugins) folder = os::expand_path(folder, "/", config.environment);
    for (const auto& folder : vars_folders(inventory)) plugins.push_back(folder + "/vars_plugins");
    if (std::any_of(plugins.begin(), plugins.end(), os::exists)) dependencies.add_all();
    return dependencies;
}

}  // namespace

Inventory locate_inventory(const Config& config, const std::optional<Run>& run, const std::optional<Words>& chosen) {
    Inventory inventory{config, run};
    if (chosen) {
        inventory.sources = *chosen;
        inventory.chosen = true;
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

bool is_dynamic(const Inventory& inventory) {
    return dependencies_of(inventory).is_dynamic();
}

bool is_absent(const Inventory& inventory) {
    return inventory.sources.empty() && !inventory.chosen && !inventory.run && !inventory.embedding;
}

Words playbook_folders(const Inventory& inventory) {
    if (!inventory.run) return {""};
    const Run& run = *inventory.run;
    Words folders;
    for (const auto& playbook : run.command_line.playbooks) {
        append_new(folders, {os::parent_folder(os::absolute_path(playbook, run.folder))});
    }
    if (folders.empty()) {
        folders.push_back(run.command_line.playbook_dirs.empty() ? "" : run.command_line.playbook_dirs.back());
    }
    return folders;
}

std::string stamp_of(const Inventory& inventory) {
    const Config& config = inventory.config;
    if (inventory.plugin_vars) return {};
    std::string stamp;
    Walk walk([&](const std::string& path) { stamp += stamp_line(path); });
    walk(config.path);
    for (const auto& source : inventory.sources) walk(source);
    for (const auto& folder : vars_folders(inventory)) {
        walk(folder + "/group_vars");
        walk(folder + "/host_vars");
    }
    if (inventory.run) return stamp;  // its environment is fixed
    walk(first_set(
        config.get_paths("ANSIBLE_VAULT_PASSWORD_FILE", "defaults", "vault_password_file", "\n").value_or(Words{})));
    const Dependencies dependencies = dependencies_of(inventory);
    for (const auto& [name, value] : config.environment) {
        if (dependencies.has(name)) stamp += name + "=" + value + '\0';
    }
    return stamp;
}

std::string host_vars_stamp(const Inventory& inventory, const std::string& host) {
    std::string stamp;
    Walk walk([&](const std::string& path) { stamp += stamp_line(path); });
    for (const auto& folder : vars_folders(inventory)) {
        if (!os::exists(folder + "/host_vars")) continue;
        for (const char* ending : {"", ".yml", ".yaml", ".json"}) {
            if (const auto path = folder + "/host_vars/" + host + ending; os::exists(path)) walk(path);
        }
    }
    return stamp.empty() ? "" : digest({stamp});
}

Dictionary host_vars_stamps(const Inventory& inventory) {
    Dictionary stamps;
    for (const auto& folder : vars_folders(inventory)) {
        for (const auto& name : os::list_folder(folder + "/host_vars")) {
            const bool has_ending = has_word({"yml", "yaml", "json"}, after_last(name, '.'));
            const std::string host = has_ending ? name.substr(0, name.rfind('.')) : name;
            stamps[host] = host_vars_stamp(inventory, host);
        }
    }
    return stamps;
}

}  // namespace iapssh::ansible
