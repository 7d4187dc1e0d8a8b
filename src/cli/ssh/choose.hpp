#pragma once

#include "cli/context.hpp"

namespace iapssh::cli {

// For ssh by hand: the call's host, or else one of the VMs that its group or pattern has. A terminal is asked which.
resolve::Target resolve_or_choose(Context& context, const openssh::Call& call, Deadline& deadline);

}  // namespace iapssh::cli
