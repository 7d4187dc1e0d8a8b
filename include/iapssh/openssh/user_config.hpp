#pragma once

#include "iapssh/openssh/call.hpp"
#include "iapssh/os/subprocess.hpp"

namespace iapssh::openssh {

// Set for the "ssh -G" that asks, so that the wildcard block's "Match exec" does nothing for it.
inline constexpr const char* asking_variable = "IAPSSH_INTERNAL_ASKING";

// The HostName, ProxyCommand and ProxyJump that ssh_config gives the host, where the call has none of its own. ssh is
// asked only if one of them stands in a block that may apply, and then once for each state of the files.
Options configured_route(const Call& call, const std::string& host, os::Runner& runner);

// What "ssh -G" prints for the call, with a line break in front.
std::string effective_options(Call call, os::Runner& runner, const std::string& folder = "");

// The hosts that the call's -J or ProxyJump jumps through.
Words jump_hosts(const Call& call);

}  // namespace iapssh::openssh
