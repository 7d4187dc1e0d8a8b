#pragma once

#include "iapssh/base/ini.hpp"
#include "iapssh/os/environment.hpp"

namespace iapssh::ansible {

// The ansible.cfg that Ansible would use from a folder and an environment.
struct Config {
    std::string path{};  // empty when there is none
    Ini ini{};
    std::string folder{};
    os::Environment environment{};
    bool folder_trusted = true;
    std::string ignored{};  // an ansible.cfg in the folder that does not count

    // The variable if it is set, else the file's entry without its quotes.
    [[nodiscard]] std::optional<std::string> get(const std::string& variable, std::string_view section,
                                                 std::string_view key) const;
    // Likewise for a list of paths. Relative ones start at the file, or for a variable at the folder.
    [[nodiscard]] std::optional<Words> get_paths(const std::string& variable, std::string_view section,
                                                 std::string_view key, std::string_view separator) const;
    // Whether the file names iapssh, as an executable, as the transport or by a section.
    [[nodiscard]] bool sets_iapssh_up() const;
    // What a run without -i reads. Empty if nothing is set and /etc/ansible/hosts has no hosts.
    [[nodiscard]] Words default_inventory() const;
};

// With `must_own`, the folder's ansible.cfg counts only if the user owns both it and the folder.
Config load_config(const std::string& folder, const os::Environment& environment, bool must_own);

// For a call by hand. Where nothing names a file and the folder has none, the nearest folder above it stands in whose
// ansible.cfg is the user's own and sets iapssh up.
Config load_project_config(const std::string& folder, os::Environment environment);

}  // namespace iapssh::ansible
