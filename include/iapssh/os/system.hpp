#pragma once

#include <sys/stat.h>

#include "iapssh/os/descriptor.hpp"
#include "iapssh/os/environment.hpp"

// What POSIX has no call for. Each system has one file that defines all of it.
namespace iapssh::os {

struct Process {
    int id = 0;
    int parent = 0;
    std::string started;  // with the id, this names one process for good
    Words argv;
};

std::optional<Process> inspect_process(int id);
// Empty when the system does not tell.
std::string folder_of(int id);
Environment environment_of(int id);
// A path that opens another process's stderr.
std::string stderr_of(int id);

std::string own_executable();
// Differs between any two files, and stays when this one is replaced by an upgrade.
std::string own_executable_identity();

// In bytes, within the limit of a container if there is one.
struct Memory {
    std::int64_t total = 0;
    std::int64_t available = 0;
};

Memory memory();

// What the firmware calls this machine.
std::string product_name();

// Safe between fork and exec. macOS has no such thing, and does nothing.
void end_with_parent();
// Safe between fork and exec.
void close_others_on_exec();

// When a file was modified, and when it was changed in any way.
std::pair<timespec, timespec> times_of(const struct stat& status);

}  // namespace iapssh::os
