#pragma once

#include <span>

#include "iapssh/openssh/call.hpp"

// Words that earlier releases took for hosts, and that may now mean something else. What they reached, they still do.
namespace iapssh::cli {

// Whether a word that is a new subcommand is a host all the same: under Ansible, or where the inventory has it.
// `before` are the flags in front of it.
bool is_a_host(const std::string& word, const Words& before);

// If the word is [USER@]HOST.ENVIRONMENT, takes that ending off and returns it. Throws if it could mean two hosts.
std::string take_environment(std::string& word, const openssh::LongOptions& flags, const openssh::Call& call = {});

// The same for a subcommand's hosts or patterns, which must all be in one. Adds --env to the flags.
void take_environment_of_all(std::span<std::string> words, openssh::LongOptions& flags);

}  // namespace iapssh::cli
