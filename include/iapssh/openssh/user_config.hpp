#pragma once

#include "iapssh/openssh/call.hpp"
#include "iapssh/os/subprocess.hpp"

namespace iapssh::openssh {

// Set for the "ssh -G" that asks, so that the wildcard block's "Match exec" does nothing for it.
inline constexpr const char* asking_variable = "IAPSSH_INTERNAL_ASKING";

// What ssh_config adds to the call's route, login and sharing, as a call with those options alone. ssh is asked only if
// such an option stands in a block that may apply, and then once for each state of the files.
// A host may have a second name. The result has the one that the files say more about.
Call configured(const Call& call, const std::string& second_name, os::Runner& runner);

// What "ssh -G" prints for the call, with a line break in front.
std::string effective_options(Call call, os::Runner& runner, const std::string& folder = "");

}  // namespace iapssh::openssh
