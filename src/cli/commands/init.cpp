#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "iapssh/ansible/config_edit.hpp"
#include "iapssh/ansible/mitogen.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/config/environments.hpp"
#include "iapssh/doctor/obstacles.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/system.hpp"

namespace iapssh::cli {
namespace {

std::string file_to_edit(const Arguments& arguments) {
    if (const auto* name = openssh::find_option(arguments.flags, "env")) {
        if (!arguments.operands.empty()) throw Error("both a file and --env are given", "Leave one out", Fault::usage);
        const config::Environment environment = config::find_environment(name->value.value_or(""));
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

void write_plugin(const std::string& path, bool dry_run) {
    const std::string_view source = ansible::plugin_source();
    const auto old = os::read_file(path);
    if (old == source) return;
    if (old && !contains(*old, source.substr(0, source.find(',')))) {
        throw Error(path + " was not written by iapssh", "Move it away");
    }
    if (!dry_run) {
        os::make_folders(os::parent_folder(path), 0777);
        os::write_atomically(path, source, 0644, os::Keep::through_crash);
    }
    print((dry_run ? "Would write " : old ? "Updated " : "Created ") + path + "\n");
}

void write_config(const std::string& path, const ansible::ConfigEdit& edit, bool dry_run) {
    const auto info = os::file_info(path);
    const std::string in_effect = info ? path : config_in_effect().path;
    if (!dry_run) {
        os::write_atomically(os::real_path(path), edit.text, info ? info->permissions : 0644, os::Keep::through_crash);
    }
    print((dry_run ? "Would change " : info ? "Changed " : "Created ") + path + ":\n");
    for (const auto& change : edit.changes) {
        print(paint(change, change.starts_with('+') ? Colour::green : Colour::red) + "\n");
    }
    if (dry_run) return;
    const ansible::Config now = config_in_effect();
    if (!now.ignored.empty()) log::warn("others can write to " + now.folder + ", so its ansible.cfg may be ignored");
    if (!in_effect.empty() && in_effect != now.path) {
        log::warn("Ansible reads one file, so this one hides " + in_effect);
    }
}

// The inventory and the log are this call's own.
Dictionary settings_to_write(const openssh::LongOptions& flags) {
    config::read_settings(flags, {}, os::current_folder());  // throws on a bad value
    Dictionary settings;
    for (const auto& flag : flags) {
        if (flag.name == "project") gcloud::Flags().add(flag);  // likewise
        if (flag.name != "inventory" && flag.name != "env" && !flag.name.starts_with("log-")) {
            settings[flag.name] = flag.value.value_or("");
        }
    }
    return settings;
}

// The project as it will be once `path` holds `text`.
struct Project {
    ansible::Inventory inventory;
    resolve::Rules rules{};
    std::optional<ansible::Listing> listing{};  // nothing if the inventory cannot be read
};

Project read_project(const std::string& path, const std::string& text, const openssh::LongOptions& flags) {
    const ansible::Config config{path, parse_ini(text, path, true), os::current_folder(), os::environment()};
    const config::Settings settings = config::read_settings(flags, config, config.folder);
    log::configure(settings.log_level, settings.log_file);
    Project project{ansible::locate_inventory(config, std::nullopt, settings.inventory), rules_of(settings, config)};
    // Reading it may run its scripts.
    ansible::Config& reading = project.inventory.config;
    reading.folder_trusted = config_in_effect().folder_trusted;
    if (!os::exists(path)) reading.path.clear();
    try {
        os::Runner runner;
        const bool may_read = reading.folder_trusted || os::parent_folder(path) != reading.folder;
        if (may_read && !project.inventory.sources.empty()) {
            project.listing = ansible::read_inventory(project.inventory, runner);
        }
    } catch (const Error& error) {
        log::info(std::string("the inventory was not checked: ") + error.what());
    }
    return project;
}

// iapssh takes the script's place, and does not know what it did.
void refuse_to_move_hosts(const std::string& path, const std::string& old_text, const Project& project) {
    const ansible::Config old{path, parse_ini(old_text, path, true), os::parent_folder(path), os::environment()};
    if (after_last(old.get("", "ssh_connection", "ssh_executable").value_or(""), '/') == "iapssh") return;
    const ansible::Listing listing = project.listing.value_or(ansible::Listing{});
    const std::string wrapper = doctor::wrapper_with_project(listing, old);
    if (wrapper.empty() || project.rules.claims.winner(resolve::Part::project) != nullptr) return;
    const Words hosts = doctor::hosts_without_project(listing, old, project.rules);
    if (hosts.empty() && !listing.hosts.empty() && listing.problem.empty()) return;
    throw Error(sformat("{} mentions a project, and without it {} would be taken to be in gcloud's default", wrapper,
                        hosts.empty() ? "hosts" : join_some(hosts, 5)),
                "Nothing was changed. Run this again with --project=PROJECT, or give each host its project",
                Fault::usage);
}

// Variables beat ansible.cfg, so a file that is set up proves nothing.
void warn_of_obstacles(const Project& project) {
    const ansible::Config& config = project.inventory.config;
    const std::string tip =
        doctor::suggest_pipelining(project.listing.value_or(ansible::Listing{}), config, project.rules);
    if (!tip.empty()) print_error("iapssh: " + tip + "\n");
    if (!project.listing) return;
    for (const auto& obstacle : doctor::obstacles_in(*project.listing, config, project.rules)) log::warn(obstacle.text);
    const std::string usual = gcloud::Config(gcloud::Flags(project.rules.claims.identity())).get("core/project");
    if (const auto guess = doctor::describe_guess(*project.listing, config, project.rules, usual); !guess.empty()) {
        log::warn(guess + ". State it with 'iapssh init --project=PROJECT', or as 'project' in the inventory");
    }
}

}  // namespace

int run_init(const Arguments& arguments) {
    const std::string path = file_to_edit(arguments);
    const auto text = os::exists(path) ? os::read_file(path) : "";
    if (!text) throw errno_error("read " + path);
    ansible::ConfigEdit edit = ansible::set_executables(*text, path, program_prefix());
    edit = ansible::set_settings(edit, path, settings_to_write(arguments.flags));
    const bool with_plugin = arguments.has("plugin") || arguments.has("mitogen");
    if (with_plugin) edit = ansible::set_plugin(edit, path);
    if (os::Runner runner; arguments.has("mitogen")) {
        edit = ansible::set_mitogen(edit, path, ansible::find_mitogen(runner));
    }
    const Project project = read_project(path, edit.text, arguments.flags);
    refuse_to_move_hosts(path, *text, project);
    if (with_plugin) {
        // First, so that ansible.cfg never names a plugin that is not there.
        write_plugin(os::parent_folder(path) + "/" + ansible::plugin_folder + "/" + ansible::plugin_file,
                     arguments.has("dry-run"));
    }
    edit.changes.empty() ? print(path + " is already set up.\n") : write_config(path, edit, arguments.has("dry-run"));
    warn_of_obstacles(project);
    return 0;
}

}  // namespace iapssh::cli
