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
    bool guess = true;
    std::string env{};
    std::optional<Seconds> persist{};
    std::optional<Seconds> wait{};
    std::optional<Words> inventory{};
    Words direct{};
    std::string project{};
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

// A misspelt one is otherwise passed over in silence.
void warn_of_unknown_variables();

// A flag beats IAPSSH_NAME, which beats [iapssh] in ansible.cfg. Flags that are not settings are passed over.
// A relative path in a flag or a variable starts at `folder`.
Settings read_settings(const openssh::LongOptions& flags, const ansible::Config& config, const std::string& folder,
                       const os::Environment& variables = os::environment());

}  // namespace iapssh::config
