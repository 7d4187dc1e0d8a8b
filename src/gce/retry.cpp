#include "iapssh/gce/retry.hpp"

#include <random>
#include <utility>

#include "iapssh/base/log.hpp"
#include "iapssh/gce/refusals.hpp"
#include "iapssh/os/lock.hpp"

namespace iapssh::gce {
namespace {

constexpr Milliseconds first_pause{250};
constexpr Milliseconds longest_pause{3000};
constexpr Seconds quota_patience{600};
// From 9.8, sshd charges a source 5 s for each refused login, and bans it once it owes more than 15 s. The call may
// owe for one login already: that with its own keys, or a remembered one.
constexpr Milliseconds first_login_pause{2000};
constexpr Milliseconds login_pause{5000};

struct Rule {
    bool may_pass = false;
    bool answered = false;   // somebody is there, so the deadline restarts
    bool doubts_vm = false;  // it may be stopped or gone
    bool quota = false;
    int tries_beyond_wait = 0;
};

Rule rule_for(Fault fault) {
    switch (fault) {
        case Fault::vm_starting:
        case Fault::tunnel_denied:
        case Fault::port_unreachable:
            return {.may_pass = true, .answered = true, .doubts_vm = true};
        case Fault::gcloud:
            return {.may_pass = true, .doubts_vm = true};
        case Fault::throttled:
            return {.may_pass = true, .answered = true, .quota = true};
        case Fault::api_denied:
        case Fault::key_refused:
            return {.may_pass = true, .answered = true};
        case Fault::turned_away:
            return {.may_pass = true, .answered = true, .tries_beyond_wait = 5};
        case Fault::api_busy:
            return {.may_pass = true, .answered = true, .tries_beyond_wait = 3};
        case Fault::network:
            return {.may_pass = true};
        default:
            return {};
    }
}

// Grows to between 8 and 16 seconds. At random, or all the forks would come back at once.
Milliseconds quota_pause(int failures) {
    const std::int64_t shortest = 500 << std::min(failures - 1, 4);
    std::random_device random;
    return Milliseconds(std::uniform_int_distribution(shortest, 2 * shortest)(random));
}

// Throws what is sure to stay wrong.
void check_vm(const std::function<Instance()>& look) {
    try {
        require_running(look());
    } catch (const Error& error) {
        const Fault fault = error.fault();
        if (fault == Fault::vm_missing || fault == Fault::vm_stopped || fault == Fault::no_login) throw;
    }
}

}  // namespace

bool may_pass(Fault fault) {
    return rule_for(fault).may_pass;
}

void retry(Deadline& deadline, const std::function<void()>& attempt, Evidence evidence) {
    Clock& clock = deadline.clock();
    std::optional<Steady::time_point> first_failed;
    std::optional<Error> last;
    std::map<Fault, int> failures;
    Milliseconds spent_on_quotas{0};
    for (Milliseconds pause = first_pause;; pause = std::min(pause * 2, longest_pause)) {
        try {
            return attempt();
        } catch (const Error& error) {
            // What went wrong before says more than that time ran out.
            if (error.fault() == Fault::timed_out && last) throw last->as(Fault::timed_out);
            const Rule rule = rule_for(error.fault());
            if (!rule.may_pass || !deadline.allows_retries()) throw;
            last = error;
            const int count = ++failures[error.fault()];
            if (rule.answered) os::note_answer(deadline);
            if (rule.doubts_vm && evidence.look_at_vm) check_vm(std::exchange(evidence.look_at_vm, nullptr));

            if (rule.quota) {
                pause = quota_pause(count);
                spent_on_quotas += pause;
                if (spent_on_quotas > std::max(quota_patience, deadline.wait())) throw;
            } else {
                if (!first_failed) first_failed = clock.now();
                const auto waited = std::chrono::duration_cast<Milliseconds>(clock.now() - *first_failed);
                const Milliseconds left = std::min<Milliseconds>(deadline.wait() - waited, deadline.left());
                const bool is_refused = error.fault() == Fault::key_refused;
                if (is_refused) pause = count == 1 ? first_login_pause : login_pause;
                // Others who wait for their keys may have earned the ban.
                const bool needs_key = is_refused || error.fault() == Fault::turned_away;
                const bool regardless = count <= rule.tries_beyond_wait ||
                                        (needs_key && evidence.key_on_its_way && evidence.key_on_its_way());
                if (!regardless && left.count() <= 0) throw;
                if (!regardless) pause = std::min(pause, left);
            }
            log::info("trying again: " + error.cause());
            clock.sleep(pause);
            if (rule.quota) deadline.restart();
        }
    }
}

}  // namespace iapssh::gce
