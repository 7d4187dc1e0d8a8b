#pragma once

#include "iapssh/ansible/inventory.hpp"
#include "iapssh/resolve/resolver.hpp"

// What, in a project that looks set up, keeps Ansible from using iapssh or makes it hang.
namespace iapssh::doctor {

struct Obstacle {
    std::string text;
    bool everywhere;  // it holds for every host behind IAP
};

// From the hosts' variables.
std::vector<Obstacle> obstacles_in(const ansible::Listing& listing, const ansible::Config& config,
                                   const resolve::Rules& rules);

// Why Ansible will not load the plugin that the project has, and what to do; empty if it will, or there is none.
std::string why_plugin_is_hidden(const ansible::Config& config);

struct Refusal {
    Words hosts;
    Error error;
    bool only_by_hand;  // it is over a template or a vault, which Ansible works out for its own calls

    [[nodiscard]] std::string text() const;
};

// The hosts that a call would be refused for, by reason. Asks Google nothing.
std::vector<Refusal> refusals_in(const ansible::Listing& listing, resolve::Resolver& resolver);

// Whether some host's ssh arguments force a terminal, on which a pipelined module hangs.
bool forces_terminal(const ansible::Listing& listing);

// A suggestion, if some host has no pipelining and Mitogen does not make up for it; else empty.
std::string suggest_pipelining(const ansible::Listing& listing, const ansible::Config& config,
                               const resolve::Rules& rules);

// A file under the folder that uses the synchronize module without iapssh's recipe; empty if none does. The plugin
// serves all tasks but those that are delegated to another host, where rsync then runs.
std::string unserved_synchronize(const std::string& folder, bool has_plugin);

}  // namespace iapssh::doctor
