#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <optional>
#include <string>

#include "iapssh/base/clock.hpp"

namespace iapssh::cli {

// Writes to stdout and stderr on a thread of its own, so that a slow reader holds up no time-out and no signal.
class Printer {
public:
    Printer() : writing_(std::async(std::launch::async, [this] { write_all(); })) {}
    ~Printer() { finish(std::nullopt); }

    // `stream` is 1 or 2. It never waits.
    void put(int stream, std::string text);
    // Whether so much is waiting that the commands should be held up.
    [[nodiscard]] bool is_full() const { return waiting_ > (std::size_t{64} << 20); }
    // For the line that a terminal shows between outputs, once the run has taken a while.
    void set_progress(std::string text);

    // Reports the first of the errors that end the whole run. A stdout that cannot be written is one.
    void fail(const std::exception& error);
    [[nodiscard]] bool has_failed() const { return failed_; }

    // Waits until all is written, or for that long.
    void finish(std::optional<Seconds> patience);

private:
    void write_all();

    std::mutex mutex_;
    std::condition_variable has_news_;
    std::deque<std::pair<int, std::string>> queue_;
    std::string progress_;
    bool finished_ = false;
    std::atomic<std::size_t> waiting_ = 0;
    std::atomic<bool> failed_ = false;
    std::future<void> writing_;
};

}  // namespace iapssh::cli
