#pragma once

#include "iapssh/ansible/config.hpp"
#include "iapssh/ansible/hosts.hpp"
#include "iapssh/ansible/run.hpp"
#include "iapssh/os/subprocess.hpp"

namespace iapssh::ansible {

inline constexpr Seconds inventory_time_limit{600};

// Everything that decides what Ansible sees as its inventory.
struct Inventory {
    Config config{};
    std::optional<Run> run{};
    Words sources{};  // absolute paths, or host lists such as "a,b"; none when there is no inventory
    // In place of sources, the host's variables from the connection plugin.
    std::optional<Words> plugin_vars{};
    // A program that runs Ansible in its own process. Unless the sources were chosen, they may not be its own.
    std::optional<os::Process> embedding{};
    bool chosen = false;
    bool skips_plugin = false;  // the project counts on the plugin, and a playbook's call has gone around it
};

// `chosen` replaces the run's -i and Ansible's defaults.
Inventory locate_inventory(const Config& config, const std::optional<Run>& run, const std::optional<Words>& chosen);

// Whether it is for a call by hand that has no inventory at all.
bool is_absent(const Inventory& inventory);

// Whether a script or a plugin takes part, so that the same files may give another answer.
bool is_dynamic(const Inventory& inventory);

struct Listing {
    std::vector<HostVars> hosts;
    Words groups;         // the empty ones too
    HostVars any_host;    // what the group "all" and -e give a host that a play adds
    std::string problem;  // with a source that Ansible would only warn about
};

// Has ansible-inventory read it. A run with playbooks in several folders gives each host once per folder.
// With `ask_for_vault`, Ansible asks for the password on the terminal.
Listing read_inventory(const Inventory& inventory, os::Runner& runner, bool ask_for_vault = false);

// Playbooks bring their own group_vars, and nothing shows which of them is playing. "" stands for none.
Words playbook_folders(const Inventory& inventory);

// Quick enough for every call: text that changes when ansible.cfg, a source, any group_vars or a variable that they can
// depend on does. Of host_vars, which may hold a file per host, it covers the names alone.
std::string stamp_of(const Inventory& inventory);

// The same for one host's host_vars, and for those of each host that has any.
std::string host_vars_stamp(const Inventory& inventory, const std::string& host);
Dictionary host_vars_stamps(const Inventory& inventory);

}  // namespace iapssh::ansible
