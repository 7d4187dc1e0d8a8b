#pragma once

#include <future>

#include "cli/context.hpp"
#include "cli/run/input.hpp"
#include "cli/run/output.hpp"
#include "cli/run/wrapper.hpp"

namespace iapssh::cli {

// What every host is to do.
struct Task {
    std::string command;
    SharedInput* input = nullptr;
    std::optional<Seconds> timeout{};  // for each host, connecting included
};

// Runs a task on hosts. Each has a thread, which makes its connection ready and then attends to its ssh.
class Fleet {
public:
    Fleet(Context& context, std::vector<HostRun>& runs, Task task, Output& output);

    // Sets how each of those from `first` to before `last` has ended.
    void run(std::size_t first, std::size_t last, std::size_t at_once);

    // Whether a host that timed out is still being connected to. The destructor would wait for that.
    [[nodiscard]] bool is_still_connecting() const { return !given_up_.empty(); }

private:
    using Limit = std::optional<Steady::time_point>;

    // What only one thread at a time may ask the Context for.
    struct Way {
        session::Backend* backend = nullptr;
        session::ConnectOptions options{};
    };

    os::Command make_ready(std::size_t host);
    std::optional<os::Command> connect(std::size_t host, Limit limit);
    Ending attend(std::size_t host, const os::Command& ssh, Limit limit);

    Context& context_;
    std::vector<HostRun>& runs_;
    Task task_;
    Output& output_;
    const Wrapper wrapper_;
    std::vector<Way> ways_;
    std::mutex mutex_;
    std::vector<std::future<os::Command>> given_up_;
};

}  // namespace iapssh::cli
