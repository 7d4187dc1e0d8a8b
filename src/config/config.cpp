#include "iapssh/config/config.hpp"

#include <algorithm>

#include "iapssh/base/error.hpp"
#include "iapssh/base/log.hpp"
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

std::optional<ansible::Run> told_run(const LongOptions& flags) {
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
    return ansible::load_project_config(os::current_folder(), os::environment());
}

// What the shell says about some other project does not count.
Config config_in(const Environment& environment, const LongOptions& flags) {
    if (!os::is_folder(environment.folder)) {
        throw Error("the environment " + environment.name + " is in " + environment.folder + ", which is gone",
                    "Correct " + environments_path());
    }
    os::Environment variables = os::environment();
    for (const char* name : {"ANSIBLE_CONFIG", "ANSIBLE_INVENTORY", "IAPSSH_INVENTORY", "IAPSSH_PROJECT"}) {
        variables.erase(name);
    }
    if (!environment.config.empty()) {
        variables["ANSIBLE_CONFIG"] = os::absolute_path(environment.config, environment.folder);
    }
    const ansible::Config config = ansible::load_config(environment.folder, variables, true);
    if (!config.ignored.empty() || (!environment.config.empty() && config.path != variables["ANSIBLE_CONFIG"])) {
        throw Error("the ansible.cfg of the environment " + environment.name + " is missing, or not yours alone",
                    "Correct it, or " + environments_path());
    }
    Settings settings = apply_settings(flags, config, std::nullopt, variables);
    if (!environment.inventory.empty() && openssh::find_option(flags, "inventory") == nullptr) {
        settings.inventory.emplace();
        for (const auto& source : split_list(environment.inventory, ",")) {
            settings.inventory->push_back(source.starts_with("~/") ? os::home_folder() + source.substr(1)
                                                                   : os::absolute_path(source, environment.folder));
        }
    }
    return {settings, ansible::locate_inventory(config, std::nullopt, settings.inventory)};
}

}  // namespace

bool is_plugin_flag(const std::string& name) {
    return name == "host-var" || name == "other-hosts" || name == "inventory-project" || name == "run";
}

Config read_config(const LongOptions& flags, const openssh::Call& call) {
    const bool told =
        std::any_of(flags.begin(), flags.end(), [](const auto& flag) { return is_plugin_flag(flag.name); });
    if (const Words names = values_of(flags, "env"); !names.empty()) {
        if (told || names.front() != names.back()) {
            throw Error("the call names two environments, or one beside the plugin", "Leave --env out", Fault::usage);
        }
        return config_in(find_environment(names.back()), flags);
    }
    const auto run = told ? told_run(flags) : ansible::find_calling_run();
    const auto embedding = told || run ? std::nullopt : ansible::find_embedding_program(call);
    const ansible::Config config =
        embedding ? ansible::load_config(os::current_folder(), os::environment(), true) : find_config(run);
    const Settings settings = apply_settings(flags, config, run);
    if (!config.ignored.empty() && !run) {
        log::warn("ignoring " + config.ignored + ": it or its folder is not yours alone; ANSIBLE_CONFIG can name it");
    }
    if (!told) {
        ansible::Inventory inventory = ansible::locate_inventory(config, run, settings.inventory);
        inventory.embedding = embedding;
        return {settings, inventory};
    }
    Words projects;
    for (const auto& value : values_of(flags, "inventory-project")) append_new(projects, {after_last(value, '/')});
    return {settings,
            {config, run, {}, values_of(flags, "host-var"), first_set(values_of(flags, "other-hosts")), projects}};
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
