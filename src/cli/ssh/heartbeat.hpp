#pragma once

#include <future>

#include "cli/terminal.hpp"

namespace iapssh::cli {

// Ansible gives up on a task with become after "timeout" + 2 seconds of silence, connecting included. Any line on
// stderr restarts that timer, and one that starts with "debug1: " is never taken for a prompt.
class Heartbeat {
public:
    Heartbeat() : thread_(std::async(std::launch::async, beat, stop_.get_future())) {}
    Heartbeat(const Heartbeat&) = delete;
    Heartbeat& operator=(const Heartbeat&) = delete;
    ~Heartbeat() { stop_ = {}; }  // a promise that is dropped wakes its future

private:
    static void beat(const std::future<void>& stop) {
        while (stop.wait_for(std::chrono::seconds(2)) == std::future_status::timeout) {
            print_error("debug1: iapssh: still connecting\n");
        }
    }

    std::promise<void> stop_;
    std::future<void> thread_;
};

}  // namespace iapssh::cli
