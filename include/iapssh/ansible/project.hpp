#pragma once

#include "iapssh/ansible/inventory.hpp"

// What a project's files say in so many words, whichever inventory or playbook they belong to.
namespace iapssh::ansible {

// The files at or under these paths, nearest first, without other people's code and other projects.
Words files_under(const Words& paths);

// A path as it is written in the project.
std::string shown(const std::string& path, const Config& config);

// The literal values of ansible_user, ansible_ssh_user and remote_user in a file of that name.
Words users_in(const std::string& path, std::string_view text);

// Those of ansible.cfg, the inventory and the project's folder, each with a file that names it.
Dictionary users_named_in(const Inventory& inventory);

}  // namespace iapssh::ansible
