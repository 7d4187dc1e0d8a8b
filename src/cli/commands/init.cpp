#include "cli/context.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "iapssh/ansible/config_edit.hpp"
#include "iapssh/ansible/mitogen.hpp"
#include "iapssh/ansible/project.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/config/environments.hpp"
#include "iapssh/doctor/obstacles.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/user_files.hpp"

namespace iapssh::cli {
namespace {

std::string file_to_edit(const Arguments& arguments) {
    if (const auto* name = openssh::find_option(arguments.flags, "env")) {
        if (!arguments.operands.empty()) throw Error("both a file and --env are given", "Leave one out", Fault::usage);
        const config::Environment environment = config::find_environment(name->value.value_or(""));
        if (environment.folder.empty()) throw Error("that environment has no folder", "Leave --env out", Fault::usage);
        return os::absolute_path(first_set({environment.config, "ansible.cfg"}), environment.folder);
    }
    const std::string named = arguments.operands.empty() ? os::env("ANSIBLE_CONFIG") : arguments.operands.front();
    const std::string path = os::expand_path(named, os::current_folder(), os::environment());
    return os::is_folder(path) ? path + "/ansible.cfg" : path;
}

// Ansible looks bare names up on PATH, where an iapssh that is run from a build folder is not.
std::string program_prefix() {
    return os::find_program("iapscp") ? "" : os::parent_folder(os::own_executable()) + "/";
}

// The one that Ansible would read here.
ansible::Config config_in_effect() {
    return ansible::load_config(os::current_folder(), os::environment(), true);
}

// From ansible.cfg's folder. In a home folder it is kept out of sight.
std::string plugin_folder(const std::string& path, const std::string& kind) {
    return (path.ends_with("/.ansible.cfg") ? ".ansible/iapssh/" : "") + kind + "_plugins";
}

// The files that init writes beside ansible.cfg, by path.
using Plugins = std::map<std::string, std::string_view>;

Plugins plugins_for(const std::string& path, bool with_mitogen) {
    const auto folder = [&](const char* kind) {
        return os::parent_folder(path) + "/" + plugin_folder(path, kind) + "/";
    };
    Plugins plugins = {{folder("connection") + ansible::plugin_file, ansible::plugin_source},
                       {folder("connection") + ansible::second_file, ansible::second_source}};
    for (const char* name : ansible::strategy_files) {
        const std::string file = folder("strategy") + name;
        if (with_mitogen || ansible::is_written_by_init(os::read_users_file(file))) {
            plugins[file] = ansible::strategy_source;
        }
    }
    for (const auto& [file, text] : plugins) {
        if (os::exists(file) && !ansible::is_written_by_init(os::read_users_file(file))) {
            throw Error(file + " was not written by iapssh", "Move it away, or give --no-plugin");
        }
    }
    return plugins;
}

void write_plugin(const std::string& path, std::string_view text, bool dry_run) {
    const std::string old = os::read_users_file(path);
    if (old == text) return;
    if (!dry_run) {
        os::make_folders(os::parent_folder(path), 0777);
        os::write_users_file(path, text, 0644);
    }
    print((dry_run ? "Would write " : old.empty() ? "Created " : "Updated ") + path + "\n");
}

void write_config(const std::string& path, const ansible::ConfigEdit& edit, bool dry_run) {
    const auto info = os::file_info(path);
    const std::string in_effect = info ? path : config_in_effect().path;
    if (!dry_run) os::write_users_file(path, edit.text(), 0644);
    print((dry_run ? "Would change " : info ? "Changed " : "Created ") + path + ":\n");
    for (const auto& change : edit.changes()) {
        print(paint(change, change.starts_with('+')   ? Colour::green
                            : change.starts_with('-') ? Colour::red
                                                      : Colour::dim) +
              "\n");
    }
    if (dry_run) return;
    const ansible::Config now = config_in_effect();
    if (!now.ignored.empty()) log::warn("others can write to " + now.folder + ", so its ansible.cfg may be ignored");
    if (!in_effect.empty() && in_effect != now.path) {
        log::warn("Ansible reads one file, so this one hides " + in_effect);
    }
}

// The project as it will be once `path` holds `text`.
config::Config config_with(const std::string& path, const std::string& text, const openssh::LongOptions& flags) {
    const ansible::Config file{path, parse_ini(text, path, true), os::current_folder(), os::environment(),
                               config_in_effect().folder_trusted};
    const config::Settings settings = config::read_settings(flags, file, file.folder);
    log::configure(settings.log_level, settings.log_file);
    return {settings, ansible::locate_inventory(file, std::nullopt, settings.inventory)};
}

// Empty if the inventory cannot be read.
ansible::Listing listing_of(ansible::Inventory inventory) try {
    ansible::Config& file = inventory.config;
    // Reading it may run its scripts.
    if (!file.folder_trusted && os::parent_folder(file.path) == file.folder) return {};
    const auto is_there = [](const std::string& source) {
        const auto info = os::file_info(source);
        return info && (info->regular || info->folder);
    };
    if (std::none_of(inventory.sources.begin(), inventory.sources.end(), is_there)) return {};
    if (!os::exists(file.path)) file.path.clear();
    os::Runner runner;
    return ansible::read_inventory(inventory, runner);
} catch (const Error& error) {
    log::warn(std::string("the inventory was not checked: ") + error.what());
    return {};
}

// Adds those that the project's files name to the setting. What it or the flag lists already stays.
Dictionary users_to_list(const ansible::Inventory& inventory, const std::string& given) {
    const Words listed = split_like_python(inventory.config.get("", "iapssh", "users").value_or(""));
    Words users = listed;
    append_new(users, split_like_python(given));
    Words found;
    for (const auto& [user, file] : ansible::users_named_in(inventory)) {
        if (has_word(users, user)) continue;
        users.push_back(user);
        found.push_back(sformat("{} ({})", user, ansible::shown(file, inventory.config)));
    }
    if (!found.empty()) {
        print(printable("The project's files name these users, which iapssh may make on a VM, with sudo: " +
                        join(found, ", ")) +
              "\n");
    }
    return users == listed ? Dictionary{} : Dictionary{{"users", join(users, ", ")}};
}

// The group_vars beside a file are also those of every other inventory in its folder.
std::string line_for_project(const ansible::Inventory& inventory) {
    const std::string& source = inventory.sources.front();
    const std::string shown = ansible::shown(source, inventory.config);
    const bool is_yaml = has_word({"yml", "yaml"}, after_last(source, '.'));
    return "Say which project this inventory is for, in " +
           (os::is_folder(source)
                ? shown + "/group_vars/all" + (os::is_folder(source + "/group_vars/all") ? "/project.yml" : ".yml") +
                      ":\n    ansible_gcloud_project: "
            : is_yaml ? shown + ":\n    all:\n      vars:\n        ansible_gcloud_project: "
                      : shown + ":\n    [all:vars]\n    ansible_gcloud_project=") +
           "PROJECT_ID\n";
}

// Variables beat ansible.cfg, so a file that is set up proves nothing.
void warn_of_obstacles(config::Config project, const ansible::Listing& listing) {
    Context context({}, std::move(project));
    const resolve::Rules& rules = context.resolver.rules();
    const std::string tip = doctor::suggest_pipelining(listing, context.inventory.config, rules);
    if (!tip.empty()) print_error("iapssh: " + tip + "\n");
    for (const auto& obstacle : doctor::obstacles_in(listing, context.inventory.config, rules)) {
        log::warn(obstacle.text);
    }
    if (const auto why = doctor::why_plugin_is_hidden(context.inventory.config); !why.empty()) log::warn(why);
    for (const auto& refusal : doctor::refusals_in(listing, context.resolver)) {
        log::warn(refusal.text());
        if (refusal.error.cause() == "nothing states its project") print_error(line_for_project(context.inventory));
    }
}

}  // namespace

int run_init(const Arguments& arguments) {
    const bool with_plugin = !arguments.has("no-plugin");
    const bool dry_run = arguments.has("dry-run");
    if (!with_plugin && (arguments.has("plugin") || arguments.has("mitogen"))) {
        throw Error("--no-plugin contradicts --plugin and --mitogen", "Leave one out", Fault::usage);
    }
    const std::string path = file_to_edit(arguments);
    ansible::ConfigEdit edit(os::read_users_file(path), path);
    edit.set_executables(program_prefix());
    const ansible::Inventory inventory = config_with(path, edit.text(), arguments.flags).inventory;
    const ansible::Listing listing = listing_of(inventory);
    if (!doctor::forces_terminal(listing)) edit.set_pipelining();
    if (with_plugin) edit.set_plugin(plugin_folder(path, "connection"));
    if (os::Runner runner; arguments.has("mitogen")) {
        edit.set_mitogen(plugin_folder(path, "strategy"), ansible::find_mitogen(runner));
    }
    const Plugins plugins = with_plugin ? plugins_for(path, arguments.has("mitogen")) : Plugins{};
    Dictionary settings = config::settings_among(arguments.flags);
    const std::string given_users = value_of(settings, "users");
    settings.erase("users");
    settings.merge(users_to_list(inventory, given_users));
    edit.set_settings(settings);

    // First, so that ansible.cfg never names a plugin that is not there.
    for (const auto& [file, text] : plugins) write_plugin(file, text, dry_run);
    edit.changes().empty() ? print(path + " is already set up.\n") : write_config(path, edit, dry_run);
    if (settings.contains("project")) {
        print(sformat(
            "project = {} covers every inventory that is used with this ansible.cfg, also one given with -i. If one "
            "of them is for another project, set ansible_gcloud_project in it.\n",
            settings.at("project")));
    }
    warn_of_obstacles(config_with(path, edit.text(), arguments.flags), listing);
    return 0;
}

}  // namespace iapssh::cli
