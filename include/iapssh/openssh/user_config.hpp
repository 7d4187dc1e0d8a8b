#pragma once

#include "iapssh/openssh/call.hpp"
#include "iapssh/os/subprocess.hpp"

namespace iapssh::openssh {

// Set for the "ssh -G" that asks, so that the wildcard block's "Match exec" does nothing for it.
inline constexpr const char* asking_variable = "IAPSSH_INTERNAL_ASKING";

// The ProxyCommand, ProxyJump and HostName that ssh_config gives a call. ssh is asked only if some file has a
// ProxyCommand that mentions one of `programs`, and then once for each state of the files.
Options configured_route(const Call& call, const Words& programs, os::Runner& runner);

// What "ssh -G" prints for the call, with a line break in front.
std::string effective_options(Call call, os::Runner& runner, const std::string& folder = "");

// The hosts that the call's -J, ProxyJump or a ProxyCommand of plain ssh jumps through.
Words jump_hosts(const Call& call);

}  // namespace iapssh::openssh
