#include "cli/context.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "iapssh/ansible/config_edit.hpp"
#include "iapssh/ansible/mitogen.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/config/environments.hpp"
#include "iapssh/doctor/obstacles.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/system.hpp"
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

// The files that init writes beside ansible.cfg, by path. One that is to go has no text.
using Plugins = std::map<std::string, std::string_view>;

Plugins plugins_for(const std::string& path, bool with_mitogen) {
    const auto folder = [&](const char* kind) {
        return os::parent_folder(path) + "/" + plugin_folder(path, kind) + "/";
    };
    Plugins plugins = {{folder("connection") + ansible::plugin_file, ansible::plugin_source()}};
    for (const char* name : ansible::strategy_files) {
        const std::string file = folder("strategy") + name;
        if (with_mitogen || ansible::is_written_by_init(os::read_users_file(file))) {
            plugins[file] = ansible::strategy_source();
        }
    }
    for (const auto& [file, text] : plugins) {
        if (os::exists(file) && !ansible::is_written_by_init(os::read_users_file(file))) {
            throw Error(file + " was not written by iapssh", "Move it away, or give --no-plugin");
        }
    }
    // Ansible loads every file in that folder, and this one would be refused.
    const std::string stale = folder("connection") + "iapssh.py";
    if (ansible::is_written_by_init(os::read_users_file(stale))) plugins[stale] = "";
    return plugins;
}

void write_plugin(const std::string& path, std::string_view text, bool dry_run) {
    const std::string old = os::read_users_file(path);
    if (old == text) return;
    if (text.empty()) {
        if (!dry_run) os::remove_path(path);
        return print((dry_run ? "Would remove " : "Removed ") + path + "\n");
    }
    if (!dry_run) {
        os::make_folders(os::parent_folder(path), 0777);
        os::write_users_file(path, text, 0644);
    }
    print((dry_run ? "Would write " : old.empty() ? "Created " : "Updated ") + path + "\n");
}

void write_config(const std::string& path, const ansible::ConfigEdit& edit, bool dry_run) {
    const auto info = os::file_info(path);
    const std::string in_effect = info ? path : config_in_effect().path;
    if (!dry_run) os::write_users_file(path, edit.text, 0644);
    print((dry_run ? "Would change " : info ? "Changed " : "Created ") + path + ":\n");
    for (const auto& change : edit.changes) {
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

// Nothing if there is nobody to ask, or nothing to offer.
Dictionary offer_default_project(const config::Config& project, const ansible::Listing& listing) {
    if (project.settings.guess || !os::is_terminal(0) || !os::is_terminal(2)) return {};
    const auto refused_hosts = [&](bool guess) {
        config::Config trial = project;
        trial.settings.guess = guess;
        Context context({}, trial);
        Words hosts;
        for (const auto& refusal : doctor::refusals_in(listing, context.resolver)) append(hosts, refusal.hosts);
        return hosts;
    };
    Words hosts = refused_hosts(false);
    const Words all_the_same = refused_hosts(true);
    std::erase_if(hosts, [&](const std::string& host) { return has_word(all_the_same, host); });
    if (hosts.empty()) return {};
    const std::string usual = Context({}, project).common_services().config.get("core/project");
    if (usual.empty()) return {};
    return ask_person(
               sformat("Nothing states the project of {}. Is it gcloud's default, {}?", join_some(hosts, 5), usual))
               ? Dictionary{{"project", usual}}
               : Dictionary{{"guess", "no"}};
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
    for (const auto& refusal : doctor::refusals_in(listing, context.resolver)) {
        log::warn(join(refusal.hosts, ", ") + " would be refused: " + refusal.error.what());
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
    ansible::ConfigEdit edit = ansible::set_executables(os::read_users_file(path), path, program_prefix());
    const ansible::Listing listing = listing_of(config_with(path, edit.text, arguments.flags).inventory);
    if (!doctor::forces_terminal(listing)) edit = ansible::set_pipelining(edit, path);
    if (with_plugin) edit = ansible::set_plugin(edit, path, plugin_folder(path, "connection"));
    if (os::Runner runner; arguments.has("mitogen")) {
        edit = ansible::set_mitogen(edit, path, plugin_folder(path, "strategy"), ansible::find_mitogen(runner));
    }
    const Plugins plugins = with_plugin ? plugins_for(path, arguments.has("mitogen")) : Plugins{};
    edit = ansible::set_settings(edit, path, config::settings_among(arguments.flags));
    edit = ansible::set_settings(edit, path,
                                 offer_default_project(config_with(path, edit.text, arguments.flags), listing));

    // First, so that ansible.cfg never names a plugin that is not there.
    for (const auto& [file, text] : plugins) write_plugin(file, text, dry_run);
    edit.changes.empty() ? print(path + " is already set up.\n") : write_config(path, edit, dry_run);
    warn_of_obstacles(config_with(path, edit.text, arguments.flags), listing);
    return 0;
}

}  // namespace iapssh::cli
