#include "iapssh/cli/settings.hpp"

#include <algorithm>

#include "iapssh/base/error.hpp"
#include "iapssh/os/files.hpp"

namespace iapssh::cli {

struct SettingValue {
    std::string text;
    std::string origin;
    std::string folder;  // where a relative path starts

    [[noreturn]] void refuse(const std::string& expected) const {
        throw Error(origin + " cannot be '" + text + "'", "Use " + expected, Fault::usage);
    }

    [[nodiscard]] bool yes() const {
        const auto value = parse_bool(text);
        if (!value) refuse("yes or no");
        return *value;
    }

    [[nodiscard]] Seconds duration() const {
        const auto value = parse_duration(text);
        if (!value) refuse("seconds, or a time such as 10m");
        return *value;
    }

    [[nodiscard]] std::string path(const std::string& item) const {
        return os::expand_path(item, folder, os::environment());
    }
};

namespace {

void set_tunnel(Settings& settings, const SettingValue& value) {
    if (!has_word({"gcloud", "native"}, lower(value.text))) value.refuse("gcloud or native");
    settings.tunnel = lower(value.text) == "native" ? session::Tunnel::native : session::Tunnel::gcloud;
}

void set_inventory(Settings& settings, const SettingValue& value) {
    settings.inventory.emplace();
    for (const auto& item : split_list(value.text, ",\n")) settings.inventory->push_back(value.path(item));
}

void set_project(Settings& settings, const SettingValue& value) {
    if (!gce::is_project(value.text)) value.refuse("a project id, such as shop-prod");
    settings.project = value.text;
}

// A misspelt "direct" or "inventory" would send calls somewhere else than the user meant.
void refuse_unknown_keys(const ansible::Config& config) {
    Words known;
    for (const auto& setting : setting_table()) known.emplace_back(setting.name);
    for (const auto& entry : config.ini.entries) {
        if (entry.section != "iapssh" || has_word(known, entry.key)) continue;
        const Words near = nearest(entry.key, known);
        throw Error("[iapssh] in " + config.path + " has no setting '" + entry.key + "'",
                    near.empty() ? "Use one of " + join(known, ", ") : "Did you mean " + near.front() + "?",
                    Fault::usage);
    }
}

}  // namespace

const std::vector<Setting>& setting_table() {
    using Value = const SettingValue&;
    static const std::vector<Setting> table = {
        {"tunnel", "gcloud|native", "who speaks to IAP (default: gcloud)", set_tunnel},
        {"reuse", "yes|no", "share one connection per VM (default: yes)",
         [](Settings& settings, Value value) { settings.reuse = value.yes(); }},
        {"ahead", "yes|no", "with the plugin, open a play's connections ahead of its forks (default: yes)",
         [](Settings& settings, Value value) { settings.ahead = value.yes(); }},
        {"enrol", "yes|no", "add a key to Google where one is needed; no leaves it to your own (default: yes)",
         [](Settings& settings, Value value) { settings.enrol = value.yes(); }},
        {"persist", "TIME",
         "how long a connection stays once idle and its run has ended (default: ControlPersist, else 60s)",
         [](Settings& settings, Value value) { settings.persist = value.duration(); }},
        {"wait", "TIME", "how long to retry a VM that is coming up (default: ConnectTimeout, else 10s)",
         [](Settings& settings, Value value) { settings.wait = value.duration(); }},
        {"inventory", "SOURCES", "inventory sources (default: those of the calling Ansible run)", set_inventory},
        {"direct", "PATTERNS", "hosts for plain OpenSSH (default: none)",
         [](Settings& settings, Value value) { settings.direct = split_list(value.text, ", \t\n"); }},
        // The flag of this name is gcloud's, and does more.
        {"project", "", "the project of the hosts that have none (default: the inventory's only one, else gcloud's)",
         set_project},
        {"guess", "yes|no", "where nothing states a host's project, guess it and say so; no refuses (default: yes)",
         [](Settings& settings, Value value) { settings.guess = value.yes(); }},
        {"log_level", "LEVEL", "debug, info, warn, error or off (default: warn)",
         [](Settings& settings, Value value) { settings.log_level = lower(value.text); }},
        {"log_file", "PATH", "where the log goes (default: stderr)",
         [](Settings& settings, Value value) { settings.log_file = value.text.empty() ? "" : value.path(value.text); }},
    };
    return table;
}

bool is_setting_flag(const std::string& name) {
    return std::any_of(setting_table().begin(), setting_table().end(),
                       [&](const Setting& setting) { return setting.flag() == name && !setting.argument.empty(); });
}

Settings read_settings(const openssh::LongOptions& flags, const ansible::Config& config, const std::string& folder) {
    refuse_unknown_keys(config);
    Settings settings;
    for (const auto& setting : setting_table()) {
        const auto* flag = setting.argument.empty() ? nullptr : openssh::find_option(flags, setting.flag());
        const std::string variable = os::env(setting.variable());
        const std::string in_file = config.get("", "iapssh", setting.name).value_or("");
        if (flag != nullptr) {
            setting.apply(settings, {flag->value.value_or(""), "--" + flag->name, folder});
        } else if (!variable.empty()) {
            setting.apply(settings, {variable, setting.variable(), folder});
        } else if (!in_file.empty()) {
            setting.apply(settings,
                          {in_file, std::string(setting.name) + " in " + config.path, os::parent_folder(config.path)});
        }
    }
    return settings;
}

}  // namespace iapssh::cli
