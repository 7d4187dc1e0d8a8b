#pragma once

#include "iapssh/os/environment.hpp"

namespace iapssh::os {

// A command as a value: the same one is run, exec'd or printed.
struct Command {
    Words argv{};             // argv[0] is a path
    Environment variables{};  // added to the environment
    Words secrets{};          // the words of argv that may hold one
};

// As a shell would read it.
std::string describe(const Command& command);
// Puts it into the debug log, without its variables and secrets.
void log_command(const Command& command);

// The first executable of that name on PATH. For ssh, scp and sftp, links and wrapper scripts that lead to iapssh
// are passed over.
std::optional<std::string> find_program(const std::string& name, const std::string& search_path = env("PATH"));

// Replaces this process. Throws if that fails.
[[noreturn]] void exec(const Command& command);
// Throws if this process is an iapssh that an iapssh exec'd, which is how a loop would begin.
void refuse_exec_loop();

}  // namespace iapssh::os
