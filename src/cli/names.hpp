#pragma once

#include <span>

#include "iapssh/openssh/call.hpp"

// Hosts that end in the name of an environment.
namespace iapssh::cli {

// If the word is [USER@]HOST.ENVIRONMENT, takes that ending off and returns it. Throws if it could mean two hosts.
std::string take_environment(std::string& word, const openssh::LongOptions& flags, const openssh::Call& call = {});

// The same for a subcommand's hosts or patterns, which must all be in one. Adds --env to the flags.
void take_environment_of_all(std::span<std::string> words, openssh::LongOptions& flags);

}  // namespace iapssh::cli
