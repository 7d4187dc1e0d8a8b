#pragma once

#include <array>

#include "iapssh/base/text.hpp"

namespace iapssh::ansible {

struct ExecutableSetting {
    const char* key;
    const char* program;
    const char* variable;
};

inline constexpr std::array<ExecutableSetting, 3> executable_settings = {{
    {"ssh_executable", "iapssh", "ANSIBLE_SSH_EXECUTABLE"},
    {"scp_executable", "iapscp", "ANSIBLE_SCP_EXECUTABLE"},
    {"sftp_executable", "iapsftp", "ANSIBLE_SFTP_EXECUTABLE"},
}};

struct ConfigEdit {
    std::string text;
    Words changes;  // removed lines after "- ", added lines after "+ "
};

// An ansible.cfg with the three executables set, and every other byte kept. `prefix` goes before each program's name.
ConfigEdit set_executables(const std::string& text, const std::string& path, const std::string& prefix);

// Also sets these under [iapssh]. Throws on a value that would be read back as another.
ConfigEdit set_settings(const ConfigEdit& earlier, const std::string& path, const Dictionary& settings);

// Where the connection plugin goes, from ansible.cfg's folder.
inline constexpr const char* plugin_folder = "connection_plugins";
inline constexpr const char* plugin_file = "iapssh.py";
std::string_view plugin_source();
// Also makes that plugin the default connection, and has Ansible look for it.
ConfigEdit set_plugin(const ConfigEdit& earlier, const std::string& path);

// Also has plays run with Mitogen, whose strategy plugins are in `folder`.
ConfigEdit set_mitogen(const ConfigEdit& earlier, const std::string& path, const std::string& folder);

}  // namespace iapssh::ansible
