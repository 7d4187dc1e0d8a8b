#pragma once

#include "iapssh/openssh/call.hpp"
#include "iapssh/os/subprocess.hpp"

namespace iapssh::openssh {

// The ProxyCommand and HostName that ssh_config gives a call, if its ProxyCommand mentions `program`.
// ssh is asked only if some file has such a line, and then once for each state of the files.
Options configured_proxy(const Call& call, std::string_view program, os::Runner& runner);

}  // namespace iapssh::openssh
