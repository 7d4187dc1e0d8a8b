#include "iapssh/config/settings.hpp"

#include <algorithm>
#include <array>

#include "iapssh/base/error.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/os/files.hpp"

namespace iapssh::config {

struct SettingValue {
    std::string text;
    std::string origin;
    std::string folder;      // where a relative path starts
    std::string variable{};  // if it came from one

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

    [[nodiscard]] Words list() const {
        // To Ansible, a "#" after a value starts no comment. Its words would become items.
        if (contains(text, "#")) refuse("' ;' to start a comment there");
        return split_like_python(text);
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

void set_login(Settings& settings, const SettingValue& value) {
    if (!has_word({"iapssh", "gcloud"}, lower(value.text))) value.refuse("iapssh or gcloud");
    settings.login_by_gcloud = lower(value.text) == "gcloud";
}

void set_inventory(Settings& settings, const SettingValue& value) {
    settings.inventory.emplace();
    for (const auto& item : split_list(value.text, ",\n")) settings.inventory->push_back(value.path(item));
}

void set_project(Settings& settings, const SettingValue& value) {
    if (!gce::is_project(value.text)) value.refuse("a project id, such as shop-prod");
    settings.project = value.text;
    settings.project_origin = value.variable;
}

// A misspelt "direct" or "inventory" would send calls somewhere else than the user meant.
void refuse_unknown_keys(const ansible::Config& config) {
    Words known;
    for (const auto& setting : setting_table()) known.emplace_back(setting.name);
    for (const auto& entry : config.ini.entries) {
        if (entry.section != "iapssh" || has_word(known, usual_spelling(entry.key))) continue;
        const Words near = nearest(entry.key, known);
        throw Error("[iapssh] in " + config.path + " has no setting '" + entry.key + "'",
                    (near.empty() ? "Use one of " + join(known, ", ") + "." : "Did you mean " + near.front() + "?") +
                        " A newer iapssh may know it",
                    Fault::usage);
    }
}

void refuse_unknown_variables(const os::Environment& variables) {
    for (const auto& [name, value] : variables) {
        if (!name.starts_with("IAPSSH_") || name.starts_with("IAPSSH_INTERNAL_")) continue;
        Words known;
        for (const auto& setting : setting_table()) known.push_back(setting.variable());
        if (name == upper(name) && has_word(known, "IAPSSH_" + upper(usual_spelling(lower(name.substr(7)))))) continue;
        const Words near = nearest(name, known);
        throw Error("the variable " + name + " is no setting",
                    near.empty() ? "Unset it" : "Did you mean " + near.front() + "?", Fault::usage);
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
        {"enrol", "yes|no",
         "yes adds a key to Google for any user, no for none (default: for you, a listed user or a known one)",
         [](Settings& settings, Value value) { settings.enrol = settings.enrols_any_user = value.yes(); }, "enroll"},
        {"users", "NAMES", "the users that a key in metadata may make, with sudo (default: none)",
         [](Settings& settings, Value value) { settings.users = value.list(); }},
        {"login", "iapssh|gcloud", "who reads the VM and enrols the key (default: iapssh, where it can)", set_login},
        {"persist", "TIME",
         "how long a connection stays once idle and its run has ended (default: ControlPersist, else 60s; by hand 10m)",
         [](Settings& settings, Value value) { settings.persist = value.duration(); }},
        {"wait", "TIME", "how long to retry a VM that is coming up (default: ConnectTimeout, else 10s)",
         [](Settings& settings, Value value) { settings.wait = value.duration(); }},
        {"inventory", "SOURCES", "inventory sources (default: those of the calling Ansible run)", set_inventory},
        {"env", "NAME", "go by that environment's project, and not by the current folder. Only a flag",
         [](Settings& settings, Value value) {
             if (!value.origin.starts_with("--")) {
                 throw Error(value.origin + " cannot be set", "Give --env", Fault::usage);
             }
             settings.env = value.text;
         }},
        {"direct", "PATTERNS", "hosts for plain OpenSSH (default: none)",
         [](Settings& settings, Value value) { settings.direct = value.list(); }},
        // The flag of this name is gcloud's, and does more.
        {"project", "", "the project of the hosts that have none (default: none)", set_project},
        {"guess", "yes|no",
         "hosts without a project are in gcloud's default (default: only by hand without an inventory)",
         [](Settings& settings, Value value) { settings.guess = value.yes(); }},
        {"log_level", "LEVEL", "debug, info, warn, error or off (default: warn)",
         [](Settings& settings, Value value) { settings.log_level = lower(value.text); }},
        {"log_file", "PATH", "where the log goes (default: stderr)",
         [](Settings& settings, Value value) { settings.log_file = value.text.empty() ? "" : value.path(value.text); }},
    };
    return table;
}

bool is_setting_flag(const std::string& name) {
    return std::any_of(setting_table().begin(), setting_table().end(), [&](const Setting& setting) {
        return setting.flag() == usual_spelling(name) && !setting.argument.empty();
    });
}

std::string usual_spelling(const std::string& name) {
    for (const auto& setting : setting_table()) {
        if (!name.empty() && setting.also == name) return std::string(setting.name);
    }
    return name;
}

Settings read_settings(const openssh::LongOptions& flags, const ansible::Config& config, const std::string& folder,
                       const os::Environment& variables) {
    refuse_unknown_keys(config);
    refuse_unknown_variables(variables);
    Settings settings;
    for (const auto& setting : setting_table()) {
        // By where they stand: flags, variables, the file.
        std::array<std::vector<SettingValue>, 3> given;
        for (const std::string& name : {std::string(setting.name), std::string(setting.also)}) {
            if (name.empty()) continue;
            const auto* flag =
                setting.argument.empty() ? nullptr : openssh::find_option(flags, replace_all(name, "_", "-"));
            if (flag != nullptr) given[0].push_back({flag->value.value_or(""), "--" + flag->name, folder});
            const std::string variable = "IAPSSH_" + upper(name);
            if (const auto text = value_of(variables, variable); !text.empty()) {
                given[1].push_back({text, variable, folder, variable});
            }
            if (const auto text = config.get("", "iapssh", name).value_or(""); !text.empty()) {
                given[2].push_back({text, name + " in " + config.path, os::parent_folder(config.path)});
            }
        }
        const auto* first = std::find_if(given.begin(), given.end(), [](auto& values) { return !values.empty(); });
        if (first == given.end()) continue;
        if (parse_bool(first->front().text) != parse_bool(first->back().text)) {
            throw Error(first->front().origin + " and " + first->back().origin + " disagree", "Remove one of them",
                        Fault::usage);
        }
        setting.apply(settings, first->front());
    }
    return settings;
}

Dictionary settings_among(const openssh::LongOptions& flags) {
    read_settings(flags, {}, os::current_folder());
    gcloud::Flags projects;
    Dictionary settings;
    for (const auto& flag : flags) {
        if (flag.name == "project") projects.add(flag);
        const bool is_the_calls = flag.name == "inventory" || flag.name == "env" || flag.name.starts_with("log-");
        if (flag.name == "project" || (is_setting_flag(flag.name) && !is_the_calls)) {
            settings[usual_spelling(flag.name)] = flag.value.value_or("");
        }
    }
    return settings;
}

}  // namespace iapssh::config
