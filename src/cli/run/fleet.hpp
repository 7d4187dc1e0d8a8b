#pragma once

#include <future>

#include "cli/context.hpp"
#include "cli/run/input.hpp"
#include "cli/run/output.hpp"
#include "cli/run/scripts.hpp"
#include "iapssh/os/child.hpp"
#include "iapssh/os/processes.hpp"

namespace iapssh::cli {

// What every host is to do.
struct Task {
    std::string command;
    SharedInput* input = nullptr;
    std::optional<Seconds> timeout{};  // for each host, connecting included
};

// Runs a task on hosts. Each has a thread, which makes its connection ready and then attends to its ssh.
// That ssh is always the client of a master, which carries the session that ends the command, and outlives an exit 255.
class Fleet {
public:
    Fleet(Context& context, std::vector<HostRun>& runs, Task task, Output& output, Printer& printer)
        : context_(context), runs_(runs), task_(std::move(task)), output_(output), printer_(printer) {}

    // Sets how each of those from `first` to before `last` has ended.
    void run(std::size_t first, std::size_t last, std::size_t at_once);

    // By a signal, or because its input or output has failed.
    [[nodiscard]] bool is_interrupted() const;
    // Whether a host that was given up is still being connected to. The destructor would wait for that.
    [[nodiscard]] bool is_still_connecting() const { return !given_up_.empty(); }

private:
    struct Host {
        std::size_t index;
        const resolve::Target& target;
        Steady::time_point limit;
    };

    [[nodiscard]] bool must_stop(const Host& host) const;
    [[nodiscard]] Error too_late() const;
    os::Command connect(const Host& host, const openssh::Call& call);
    void see_to(std::size_t index);
    void visit(const Host& host);
    void visit_unshared(const Host& host, const openssh::Call& call);
    void attend(const Host& host, const os::Command& ssh, const session::Socket& socket);
    int feed(os::Child& child, std::size_t& fed);
    int ask(const os::Command& ssh, const std::string& line);
    void note_progress(std::size_t index, bool is_done);

    Context& context_;
    std::vector<HostRun>& runs_;
    Task task_;
    Output& output_;
    Printer& printer_;
    const std::string mark_ = digest({std::to_string(os::own_id()), std::to_string(context_.clock.unix_nanoseconds())});
    std::mutex mutex_;
    std::vector<std::future<os::Command>> given_up_;
    Words running_;  // the slowest first
    std::size_t done_ = 0;
};

}  // namespace iapssh::cli
