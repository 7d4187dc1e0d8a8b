#pragma once

#include "cli/subcommands.hpp"

// What the two forms of "iapssh ssh-config" share.
namespace iapssh::cli {

// The ProxyCommand will run in any folder.
openssh::LongOptions with_absolute_paths(openssh::LongOptions flags);

// A command of iapssh's, with what this shell gives it and an editor that starts ssh may not: the folders of gcloud and
// Ansible, and the variables that say where their files are.
Words for_any_environment(const Words& command, const std::string& ansible_config = "");

// The indented lines with which plain ssh makes that login. `first` go before all others.
std::string config_lines(session::Backend& backend, const resolve::Target& target, const login::Login& login,
                         Seconds wait, const openssh::Options& first = {});

// One block for every host whose name ends in the suffix. It has ssh run the second function before each connection.
int print_wildcard_block(const Arguments& arguments);
int write_matched_host(const Arguments& arguments);

}  // namespace iapssh::cli
