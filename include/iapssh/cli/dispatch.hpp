#pragma once

#include <variant>

#include "iapssh/os/command.hpp"

namespace iapssh::cli {

// An exit status, or the command that is to replace this process.
using Outcome = std::variant<int, os::Command>;

// Reports its own errors.
Outcome run(const Words& argv);
// Prints an error and returns the status of a failed connection.
int report(const std::exception& error);

}  // namespace iapssh::cli
