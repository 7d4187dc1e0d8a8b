#pragma once

#include "iapssh/ansible/inventory.hpp"

// What, in a project that looks set up, keeps Ansible from using iapssh or makes it hang.
namespace iapssh::cli {

struct Obstacle {
    std::string text;
    bool everywhere;  // it holds for every host behind IAP
};

// From the hosts' variables. `direct` are the patterns of hosts that do not count.
std::vector<Obstacle> obstacles_in(const ansible::Listing& listing, const ansible::Config& config, const Words& direct);

// A file under the folder that uses the synchronize module without iapssh's recipe; empty if none does.
std::string unserved_synchronize(const std::string& folder);

}  // namespace iapssh::cli
