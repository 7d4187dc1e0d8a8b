#include "iapssh/config/config.hpp"

#include <algorithm>

#include "iapssh/ansible/plugin.hpp"
#include "iapssh/base/error.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/base/suggestions.hpp"
#include "iapssh/config/environments.hpp"
#include "iapssh/os/files.hpp"

namespace iapssh::config {
namespace {

using openssh::LongOptions;

Settings apply_settings(const LongOptions& flags, const ansible::Config& config, const std::optional<ansible::Run>& run,
                        const os::Environment& variables = os::environment()) {
    Settings settings = read_settings(flags, config, run ? run->folder : os::current_folder(), variables);
    log::configure(settings.log_level, settings.log_file);
    return settings;
}

Words values_of(const LongOptions& flags, std::string_view name) {
    Words values;
    for (const auto& flag : flags) {
        if (flag.name == name) values.push_back(flag.value.value_or(""));
    }
    return values;
}

std::optional<ansible::Run> plugins_run(const LongOptions& flags) {
    const Words ids = values_of(flags, "run");
    if (ids.empty()) return std::nullopt;
    const auto id = parse_count(ids.back());
    if (!id) throw Error("--run cannot be '" + ids.back() + "'", "Use a process id", Fault::usage);
    ansible::Run run = ansible::named_run(static_cast<int>(*id));
    // rsync runs in another folder than Ansible.
    const auto variables = os::parse_environment(values_of(flags, "host-var"));
    if (variables.contains("ansible_config_file")) {
        run.environment["ANSIBLE_CONFIG"] = variables.at("ansible_config_file");
    }
    return run;
}

// That of the calling run, or of the project that the current folder is in.
ansible::Config find_config(const std::optional<ansible::Run>& run) {
    if (run) return ansible::load_config(run->folder, run->environment, false);
    // sshfs and "autossh -f" change to / before they start their ssh, and only $PWD still names the folder.
    const std::string folder = os::current_folder();
    const std::string typed_in = os::env("PWD");
    const bool has_left = folder == "/" && typed_in.starts_with('/') && os::is_folder(typed_in);
    return ansible::load_project_config(has_left ? os::real_path(typed_in) : folder, os::environment());
}

ansible::Config ansible_config_of(const Environment& environment, os::Environment variables) {
    if (!os::is_folder(environment.folder)) {
        throw Error("the environment " + environment.name + " is in " + environment.folder + ", which is gone",
                    "Correct " + environments_path());
    }
    const std::string own = os::absolute_path(first_set({environment.config, "ansible.cfg"}), environment.folder);
    if (!environment.config.empty()) variables["ANSIBLE_CONFIG"] = own;
    ansible::Config config = ansible::load_config(environment.folder, variables, true);
    const bool can_do_without = environment.config.empty() && !environment.inventory.empty();
    if (!config.ignored.empty() || (config.path != own && !can_do_without)) {
        throw Error("the ansible.cfg of the environment " + environment.name + " is missing, or not yours alone",
                    "Restore " + own + ", or correct " + environments_path());
    }
    // The one in the home folder may stand in for one that has gone, and says nothing of this environment's hosts.
    std::erase_if(config.ini.entries, [&](const Ini::Entry& entry) {
        return config.path != own && (entry.key == "project" || entry.key == "zone" || entry.key == "guess");
    });
    return config;
}

// What the shell says about some other project does not count.
Config config_in(const Environment& environment, const LongOptions& flags) {
    os::Environment variables = os::environment();
    for (const char* name :
         {"ANSIBLE_CONFIG", "ANSIBLE_INVENTORY", "IAPSSH_INVENTORY", "IAPSSH_PROJECT", "IAPSSH_GUESS",
          "CLOUDSDK_CORE_PROJECT", "CLOUDSDK_COMPUTE_ZONE", "CLOUDSDK_ACTIVE_CONFIG_NAME"}) {
        variables.erase(name);
    }
    const bool is_a_project = environment.folder.empty();
    const ansible::Config config = is_a_project
                                       ? ansible::Config{.folder = os::current_folder(), .environment = variables}
                                       : ansible_config_of(environment, variables);
    for (const auto& [name, value] : environment.settings) variables["IAPSSH_" + upper(name)] = value;
    Settings settings = apply_settings(flags, config, std::nullopt, variables);
    settings.guess = settings.guess.value_or(false);
    if (environment.settings.contains("project")) settings.project_origin = "the environment " + environment.name;
    if (is_a_project) {
        return {settings, {config, {}, settings.inventory.value_or(Words{})}, settings.project};
    }
    if (!environment.inventory.empty() && openssh::find_option(flags, "inventory") == nullptr) {
        settings.inventory.emplace();
        for (const auto& source : split_list(environment.inventory, ",")) {
            settings.inventory->push_back(source.starts_with("~/") ? os::home_folder() + source.substr(1)
                                                                   : os::absolute_path(source, environment.folder));
        }
    }
    return {settings, ansible::locate_inventory(config, std::nullopt, settings.inventory)};
}

Config load(const LongOptions& flags, const openssh::Call& call) {
    const bool has_plugin = ansible::is_from_plugin(flags);
    if (const Words names = values_of(flags, "env"); !names.empty()) {
        if (has_plugin || names.front() != names.back()) {
            throw Error("the call names two environments, or one beside the plugin", "Leave --env out", Fault::usage);
        }
        return config_in(find_environment(names.back()), flags);
    }
    const auto run = has_plugin ? plugins_run(flags) : ansible::find_calling_run();
    const auto embedding = has_plugin || run ? std::nullopt : ansible::find_embedding_program(call);
    const ansible::Config config =
        embedding ? ansible::load_config(os::current_folder(), os::environment(), true) : find_config(run);
    const Settings settings = apply_settings(flags, config, run);
    if (has_plugin) {
        log::send_warnings_to(first_set(values_of(flags, "warnings")));
        return {settings, {config, run, {}, values_of(flags, "host-var")}};
    }
    if (run) log::copy_announcements_to(os::stderr_of(run->process.id));
    ansible::Inventory inventory = ansible::locate_inventory(config, run, settings.inventory);
    inventory.embedding = embedding;
    inventory.skips_plugin = run && ansible::has_skipped_plugin(call, *run, config);
    if (config.ignored.empty() || run) return {settings, inventory};
    log::warn("ignoring " + config.ignored + ": it or its folder is not yours alone; ANSIBLE_CONFIG can name it");
    // Its inventory is there all the same, and may put the hosts anywhere.
    Config loaded{settings, inventory};
    loaded.settings.guess = settings.guess.value_or(false);
    return loaded;
}

// What a person has to add to a command, to have it mean the hosts of this call.
Scope scope_of(const Config& loaded, const LongOptions& flags) {
    const ansible::Inventory& inventory = loaded.inventory;
    Scope scope;
    Words given = split_list(join(values_of(flags, "inventory"), ","), ",");
    if (inventory.run && given.empty()) {
        given = ansible::parse_command_line(inventory.run->process.argv).value_or(ansible::CommandLine{}).inventories;
    }
    for (const char* variable : {"IAPSSH_INVENTORY", "ANSIBLE_INVENTORY"}) {
        if (given.empty()) given = split_list(value_of(inventory.config.environment, variable), ",");
    }
    if (!loaded.settings.env.empty()) scope.inventory_flags.push_back("--env=" + loaded.settings.env);
    if (!given.empty()) scope.inventory_flags.push_back("--inventory=" + join(given, ","));
    scope.sources = loaded.settings.env.empty() ? given : inventory.sources;
    const Words choosing = {"project", "zone", "configuration", "account", "impersonate-service-account"};
    for (const auto& flag : flags) {
        if (has_word(choosing, flag.name)) append_new(scope.gcloud_flags, {flag.word()});
    }
    return scope;
}

}  // namespace

Config read_config(const LongOptions& flags, const openssh::Call& call) {
    Config loaded = load(flags, call);
    suggest_within(scope_of(loaded, flags));
    return loaded;
}

resolve::Rules rules_of(const Settings& settings, const ansible::Inventory& inventory) {
    resolve::Rules rules = resolve::rules_in(inventory.config);
    rules.direct = settings.direct;
    rules.guess = settings.guess.value_or(ansible::is_absent(inventory));
    if (settings.project.empty()) return rules;
    const std::string& path = inventory.config.path;
    rules.everyone.project = settings.project_origin.empty()
                                 ? resolve::Stated{settings.project, "[iapssh] project", "", path}
                                 : resolve::Stated{settings.project, settings.project_origin};
    return rules;
}

Config read_settings_only(const LongOptions& flags, bool self_contained) {
    if (openssh::find_option(flags, "env") != nullptr) {
        Config chosen = read_config(flags);
        chosen.inventory.sources.clear();
        return chosen;
    }
    const ansible::Config none{.folder = os::current_folder()};
    try {
        const auto run = self_contained ? std::nullopt : ansible::find_calling_run();
        const ansible::Config config = find_config(run);
        return {apply_settings(flags, config, run), {self_contained ? none : config}};
    } catch (const Error& error) {
        const Settings settings = apply_settings(flags, none, std::nullopt);
        (openssh::find_option(flags, "tunnel") != nullptr ? log::info : log::warn)("going on without ansible.cfg: " +
                                                                                   error.cause());
        return {settings, {none}};
    }
}

}  // namespace iapssh::config
