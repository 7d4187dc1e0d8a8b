#include "iapssh/session/retry.hpp"

#include <utility>

#include "iapssh/base/log.hpp"
#include "iapssh/gce/refusals.hpp"
#include "iapssh/os/lock.hpp"

namespace iapssh::session {
namespace {

constexpr Milliseconds first_pause{250};
constexpr Milliseconds longest_pause{3000};

struct Rule {
    bool may_pass = false;
    bool answered = false;   // somebody is there, so the deadline restarts
    bool doubts_vm = false;  // it may be stopped or gone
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

// Throws what is sure to stay wrong.
void check_vm(const std::function<gce::Instance()>& look) {
    try {
        gce::require_running(look());
    } catch (const Error& error) {
        const Fault fault = error.fault();
        if (fault == Fault::vm_missing || fault == Fault::vm_stopped || fault == Fault::no_login) throw;
    }
}

}  // namespace

void retry(Deadline& deadline, const std::function<void()>& attempt, Evidence evidence) {
    Clock& clock = deadline.clock();
    std::optional<Steady::time_point> until;
    std::optional<Error> last;
    std::map<Fault, int> failures;
    for (Milliseconds pause = first_pause;; pause = std::min(pause * 2, longest_pause)) {
        try {
            return attempt();
        } catch (const Error& error) {
            // What went wrong before says more than that time ran out.
            if (error.fault() == Fault::timed_out && last) throw last->as(Fault::timed_out);
            const Rule rule = rule_for(error.fault());
            if (!rule.may_pass) throw;
            last = error;
            if (rule.answered) os::note_answer(deadline);
            if (rule.doubts_vm && evidence.look_at_vm) check_vm(std::exchange(evidence.look_at_vm, nullptr));

            if (!until) until = clock.now() + deadline.wait();
            const auto left = std::min(std::chrono::duration_cast<Milliseconds>(*until - clock.now()), deadline.left());
            const bool regardless =
                ++failures[error.fault()] <= rule.tries_beyond_wait ||
                (error.fault() == Fault::key_refused && evidence.key_on_its_way && evidence.key_on_its_way());
            if (!regardless && left.count() <= 0) throw;
            log::info("trying again: " + error.cause());
            clock.sleep(regardless ? pause : std::min(pause, left));
        }
    }
}

}  // namespace iapssh::session
