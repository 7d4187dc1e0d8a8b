#include "cli/services.hpp"

#include <algorithm>

#include "iapssh/base/log.hpp"
#include "iapssh/session/sweep.hpp"

namespace iapssh::cli {
namespace {

using openssh::LongOptions;

constexpr Seconds default_wait{10};

Settings apply_settings(const LongOptions& flags, const ansible::Config& config) {
    Settings settings = read_settings(flags, config);
    log::configure(settings.log_level, settings.log_file);
    return settings;
}

gcloud::Flags gcloud_flags(LongOptions flags) {
    std::erase_if(flags, [](const auto& flag) { return is_setting_flag(flag.name); });
    return gcloud::Flags(flags);
}

Words log_flags(const Settings& settings) {
    Words flags;
    if (settings.log_level != Settings().log_level) flags.push_back("--log-level=" + settings.log_level);
    if (!settings.log_file.empty()) flags.push_back("--log-file=" + settings.log_file);
    return flags;
}

resolve::Rules rules_of(const Settings& settings, const gcloud::Config& config) {
    return {.direct = settings.direct,
            .project_flag = config.flags().value("project"),
            .zone_flag = config.flags().value("zone"),
            .default_project = config.get("core/project"),
            .default_zone = config.get("compute/zone")};
}

}  // namespace

ansible::Config find_config(const std::optional<ansible::Run>& run) {
    if (run) return ansible::load_config(run->folder, run->environment, false);
    return ansible::load_config(os::current_folder(), os::environment(), true);
}

Surroundings read_surroundings(const LongOptions& flags) {
    const auto run = ansible::find_calling_run();
    const ansible::Config config = find_config(run);
    const Settings settings = apply_settings(flags, config);
    if (!config.ignored.empty() && !run) {
        log::warn("ignoring " + config.ignored + ": it or its folder is not yours alone; ANSIBLE_CONFIG can name it");
    }
    return {settings, ansible::locate_inventory(config, run, settings.inventory)};
}

Surroundings read_settings_only(const LongOptions& flags) {
    const ansible::Config none{.folder = os::current_folder()};
    try {
        return {apply_settings(flags, find_config(ansible::find_calling_run())), {none}};
    } catch (const Error& error) {
        const Settings settings = apply_settings(flags, none);
        // A ProxyCommand that iapssh wrote has all its settings as flags, and runs in any folder.
        const bool self_contained = std::any_of(flags.begin(), flags.end(), [](auto& f) { return f.name == "tunnel"; });
        (self_contained ? log::info : log::warn)("going on without ansible.cfg: " + error.cause());
        return {settings, {none}};
    }
}

Services::Services(const LongOptions& flags, Surroundings surroundings)
    : settings(std::move(surroundings.settings)),
      inventory(std::move(surroundings.inventory)),
      cache(resolve::cache_for(inventory)),
      config(gcloud_flags(flags)),
      backend(settings.tunnel, gcloud, access, log_flags(settings)),
      resolver(catalog, rules_of(settings, config)) {
    session::sweep_state();
}

Deadline Services::deadline_for(const openssh::Call& call) {
    return {clock, settings.wait.value_or(openssh::time_value(call, "ConnectTimeout").value_or(default_wait))};
}

}  // namespace iapssh::cli
