#pragma once

#include "iapssh/base/text.hpp"

namespace iapssh::ansible {

inline constexpr std::size_t max_hosts = 200'000;

struct Variable {
    std::string name{};  // empty when the host does not have it
    std::string value{};
    std::string problem{};  // why the value cannot be known
    std::string file{};
};

// The few variables of a host that iapssh has a use for.
struct HostVars {
    std::string name{};
    std::vector<Variable> self_links{};
    std::vector<Variable> lone_links{};  // under a prefix, without the other variables that gcp_compute would set
    Words addresses{};
    Variable ansible_host{};
    Variable zone{};
    Variable project{};
    Variable direct{};
    Variable user{};
    Variable port{};
    Variable key_file{};
    bool project_is_everyones = false;
    std::string vault{};  // a file that could not be opened, and is more specific than the one with its project
    // From the plugin, where a play gives another value than the inventory.
    Variable play_project{};
    Variable play_zone{};
    bool is_unlisted = false;  // from the plugin: add_host has brought it, or a task is delegated to it
    Variable via{};            // Mitogen's jump host

    Words groups{};  // with their parents, and without "all"

    // Links, and names such as gcp_project, which may or may not mean the VM's.
    std::vector<Variable> other_projects{};

    // Of a host in a destination group.
    Variable group{};
    Variable region{};
    Variable network{};

    // Those of the google.cloud.iap plugin.
    Variable gcloud_project{};
    Variable gcloud_zone{};
    Variable gcloud_host{};
    Variable gcloud_key_file{};
    std::vector<std::pair<std::string, Variable>> gcloud_flags{};  // by the flag that means the same
    // All that Ansible adds to ssh, with the templates that cannot be rendered left as they are.
    std::string ssh_args{};
    // These decide whether Ansible uses iapssh, and how.
    Variable connection{};
    std::vector<Variable> executables{};
    Variable pipelining{};
};

// The variables that hold ssh's arguments, with what ansible.cfg or the command line gives a host that lacks them.
using SshArgs = Dictionary;

// Reads the output of "ansible-inventory --list", and adds the names of its groups to `all_groups`.
std::vector<HostVars> parse_hosts(const std::string& listing, const SshArgs& defaults = {},
                                  Words* all_groups = nullptr);
// The same from NAME=VALUE words. Throws on a word of another form.
HostVars parse_host(const std::string& name, const Words& assignments);

}  // namespace iapssh::ansible
