#pragma once

#include "iapssh/ansible/config.hpp"
#include "iapssh/base/clock.hpp"
#include "iapssh/openssh/call.hpp"
#include "iapssh/session/backend.hpp"

namespace iapssh::config {

struct Settings {
    session::Tunnel tunnel = session::Tunnel::gcloud;
    bool reuse = true;
    bool ahead = true;
    bool enrol = true;             // unless it is "no"
    bool enrols_any_user = false;  // it is "yes", and not just unset
    Words users{};                 // that a key in metadata may make
    bool login_by_gcloud = false;
    std::optional<bool> guess{};
    std::string env{};
    std::optional<Seconds> persist{};
    std::optional<Seconds> wait{};
    std::optional<Words> inventory{};
    Words direct{};
    std::string project{};
    std::string project_origin{};  // the variable or the environment; empty for ansible.cfg
    std::string log_level = "warn";
    std::string log_file{};
};

// One value of a setting, from wherever it came.
struct SettingValue;

// The one definition of a setting. Its flag, its variable and its key in ansible.cfg follow from its name.
struct Setting {
    std::string_view name;
    std::string_view argument;  // empty for a setting that has no flag
    std::string_view help;
    void (*apply)(Settings& settings, const SettingValue& value);

    std::string_view also{};  // another spelling of its name

    [[nodiscard]] std::string flag() const { return replace_all(name, "_", "-"); }
    [[nodiscard]] std::string variable() const { return "IAPSSH_" + upper(name); }
};

const std::vector<Setting>& setting_table();
bool is_setting_flag(const std::string& name);

// The name under which a setting is written, if that is another spelling of it; else the same.
std::string usual_spelling(const std::string& name);

// A flag beats IAPSSH_NAME, which beats [iapssh] in ansible.cfg. Flags that are not settings are passed over,
// and an unknown variable or key is an error.
// A relative path in a flag or a variable starts at `folder`.
Settings read_settings(const openssh::LongOptions& flags, const ansible::Config& config, const std::string& folder,
                       const os::Environment& variables = os::environment());

// The settings among the flags, with --project, as a file would hold them. The inventory, the environment and the log
// are the call's own. Throws on a bad value.
Dictionary settings_among(const openssh::LongOptions& flags);

}  // namespace iapssh::config
