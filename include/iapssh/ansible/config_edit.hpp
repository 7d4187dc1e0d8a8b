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
    Words changes;  // removed lines after "- ", added lines after "+ ", and their sections after two spaces
};

// An ansible.cfg with the three executables set, and every other byte kept. `prefix` goes before each program's name.
ConfigEdit set_executables(const std::string& text, const std::string& path, const std::string& prefix);

// Also sets these under [iapssh]. Throws on a value that would be read back as another.
ConfigEdit set_settings(const ConfigEdit& earlier, const std::string& path, const Dictionary& settings);

// Also has Ansible look for connection plugins in `folder`, and use the connection ssh.
ConfigEdit set_plugin(const ConfigEdit& earlier, const std::string& path, const std::string& folder);

// Also turns pipelining on, unless the file says anything of it.
ConfigEdit set_pipelining(const ConfigEdit& earlier, const std::string& path);

// Also has plays run with Mitogen, through the strategy plugins in `folder`. They replace those in `own_folder`.
ConfigEdit set_mitogen(const ConfigEdit& earlier, const std::string& path, const std::string& folder,
                       const std::string& own_folder);

}  // namespace iapssh::ansible
