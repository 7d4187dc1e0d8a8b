#pragma once

#include "iapssh/base/text.hpp"

// The file that names projects, so that their hosts can be reached from any folder. docs/environments.md has its
// format.
namespace iapssh::config {

struct Environment {
    std::string name{};
    std::string folder{};     // empty for one that is only a project of Google's
    std::string inventory{};  // sources with commas between them; empty for those of its ansible.cfg
    std::string config{};     // empty for the ansible.cfg that Ansible finds from the folder
    Dictionary settings{};    // "project" among them

    bool operator==(const Environment&) const = default;
};

std::string environments_path();

// These throw on a mistake in the file, and name its line.
std::vector<Environment> read_environments();
Environment find_environment(const std::string& name);
// They keep every other line as it is.
void add_environment(const Environment& environment);
void remove_environment(const std::string& name);

}  // namespace iapssh::config
