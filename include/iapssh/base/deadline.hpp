#pragma once

#include <algorithm>

#include "iapssh/base/clock.hpp"
#include "iapssh/base/error.hpp"

namespace iapssh {

// When a call gives up on a new connection: after "wait" and a margin without an answer. Everything that can block
// on the way takes it: DNS, HTTP, gcloud, the tunnel and locks.
class Deadline {
public:
    // Room for one slow step. The relay takes about this long to give up on a port behind a firewall.
    static constexpr Seconds margin{30};

    Deadline(Clock& clock, Seconds wait) : clock_(clock), wait_(wait), end_(clock.now() + limit()) {}

    // For work that nobody is waiting for. What it retried, such as a quota, it would take from those who are.
    static Deadline for_one_try(Clock& clock) {
        Deadline deadline(clock, Seconds(0));
        deadline.retries_ = false;
        return deadline;
    }

    [[nodiscard]] bool allows_retries() const { return retries_; }
    [[nodiscard]] Clock& clock() const { return clock_; }
    [[nodiscard]] Seconds wait() const { return wait_; }
    [[nodiscard]] Seconds limit() const { return wait_ + margin; }
    [[nodiscard]] Milliseconds left() const { return std::chrono::duration_cast<Milliseconds>(end_ - clock_.now()); }

    // Counts from an answer that came `ago`.
    void restart(Milliseconds ago = {}) { end_ = std::max(end_, clock_.now() + limit() - ago); }
    // Carries on another process's deadline.
    void set_left(Milliseconds left) { end_ = clock_.now() + left; }

    // Throws once it has passed. `awaited` is what has not answered.
    void check(const std::string& awaited) const {
        if (left().count() > 0) return;
        throw Error("no answer from " + awaited + " for " + std::to_string(limit().count()) + " s",
                    "Check the network and the proxy settings, or raise 'wait'", Fault::timed_out);
    }

private:
    Clock& clock_;
    Seconds wait_;
    Steady::time_point end_;
    bool retries_ = true;
};

}  // namespace iapssh
