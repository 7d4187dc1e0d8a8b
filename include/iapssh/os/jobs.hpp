#pragma once

#include <functional>

#include "iapssh/os/command.hpp"

namespace iapssh::os {

// Many commands side by side. Each is worked out in a copy of this process, which then becomes it.
struct Jobs {
    std::size_t count = 0;
    std::size_t at_once = 1;
    // Runs in the copy, whose stdout and stderr are the job's. Its stdin stays open and empty while this process lives.
    std::function<int(std::size_t job)> start{};
    // `stream` is 1 or 2.
    std::function<void(std::size_t job, int stream, std::string_view bytes)> on_output{};
    // 128 + N after signal N.
    std::function<void(std::size_t job, int status)> on_end{};
};

void run_jobs(const Jobs& jobs);

}  // namespace iapssh::os
