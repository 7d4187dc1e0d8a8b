#pragma once

#include "iapssh/ansible/inventory.hpp"
#include "iapssh/resolve/rules.hpp"

// What, in a project that looks set up, keeps Ansible from using iapssh or makes it hang.
namespace iapssh::doctor {

struct Obstacle {
    std::string text;
    bool everywhere;  // it holds for every host behind IAP
};

// From the hosts' variables.
std::vector<Obstacle> obstacles_in(const ansible::Listing& listing, const ansible::Config& config,
                                   const resolve::Rules& rules);

// The hosts behind IAP whose project nothing states.
Words hosts_without_project(const ansible::Listing& listing, const ansible::Config& config,
                            const resolve::Rules& rules);

// A sentence that lists those and names the guess; empty if there are none. `usual` is gcloud's default project.
std::string describe_guess(const ansible::Listing& listing, const ansible::Config& config, const resolve::Rules& rules,
                           const std::string& usual);

// A script that Ansible connects through today, that iapssh would not run, and that mentions a project; empty if none.
std::string wrapper_with_project(const ansible::Listing& listing, const ansible::Config& config);

// A suggestion, if some host has no pipelining and Mitogen does not make up for it; else empty.
std::string suggest_pipelining(const ansible::Listing& listing, const ansible::Config& config,
                               const resolve::Rules& rules);

// A file under the folder that uses the synchronize module without iapssh's recipe; empty if none does. The plugin
// serves all tasks but those that are delegated.
std::string unserved_synchronize(const std::string& folder, bool has_plugin);

}  // namespace iapssh::doctor
