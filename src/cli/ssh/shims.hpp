#pragma once

#include "iapssh/cli/dispatch.hpp"

namespace iapssh::cli {

// For an iapssh that was started as gcloud's ssh, as synchronize's ssh or as ssh's askpass. Nothing for any other.
std::optional<Outcome> run_as_shim(const std::string& name, const Words& words);

}  // namespace iapssh::cli
