#pragma once

#include <functional>

#include "iapssh/base/clock.hpp"
#include "iapssh/os/command.hpp"

namespace iapssh::os {

// By default a child gets no stdin, no terminal and none of the caller's streams, in a session of its own.
struct RunOptions {
    std::optional<Seconds> timeout = Seconds(300);
    std::size_t max_output = std::size_t{512} << 20;
    std::string folder{};
    std::optional<Environment> environment{};  // in place of this process's
    int input = -1;                            // a descriptor to give as stdin
    int output = -1;                           // a descriptor to give as stdout, which is then not captured
    int error = -1;                            // the same for stderr
    bool keep_terminal = false;
    std::function<void()> poll{};  // called at least ten times a second. If it throws, the child's session is ended
};

struct RunResult {
    int status = 0;  // 128 + N after signal N
    std::string out{};
    std::string err{};
};

// Starts it with the streams that the options name, and gives its id. The caller has to wait for it.
int start(const Command& command, const RunOptions& options);

// The seam for child processes.
class Runner {
public:
    virtual ~Runner() = default;
    // Waits for the child itself, not for what it leaves behind. Throws beyond the limits, after ending its session.
    virtual RunResult run(const Command& command, const RunOptions& options);
};

}  // namespace iapssh::os
