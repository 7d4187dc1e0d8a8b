#pragma once

#include <array>

#include "iapssh/base/ini.hpp"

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

// Changes to an ansible.cfg, which keep every other byte.
class ConfigEdit {
public:
    ConfigEdit(const std::string& text, std::string path);

    // `prefix` goes before each program's name.
    void set_executables(const std::string& prefix);
    // Under [iapssh]. Throws on a value that would be read back as another.
    void set_settings(const Dictionary& settings);
    // Has Ansible look for connection plugins in `folder`, and use the connection ssh.
    void set_plugin(const std::string& folder);
    // Turns it on, unless the file says anything of it.
    void set_pipelining();
    // Has plays run with Mitogen, through the strategy plugins in `folder`. They replace those in `own_folder`.
    void set_mitogen(const std::string& folder, const std::string& own_folder);

    [[nodiscard]] std::string text() const { return join(lines_, "\n"); }
    // Removed lines after "- ", added lines after "+ ", and their sections after two spaces.
    [[nodiscard]] const Words& changes() const { return changes_; }

private:
    [[nodiscard]] std::optional<std::string> get(const std::string& section, const std::string& key) const;
    void set(const std::string& section, const std::string& key, const std::string& value);
    void put_first(const std::string& key, const char* kind, const std::string& folder, const std::string& going = "");
    void show_section(const std::string& section);
    void insert(std::size_t at, const std::string& line);
    void add(const Ini& ini, const std::string& section_name, const std::string& line);
    void replace(const Ini::Entry& entry, const std::string& value);
    [[nodiscard]] std::size_t end() const { return lines_.size() - (lines_.back().empty() ? 1 : 0); }

    Words lines_;  // without their "\n". Those of a CRLF file keep their "\r"
    std::string path_;
    std::string ending_;
    Words changes_;
};

}  // namespace iapssh::ansible
