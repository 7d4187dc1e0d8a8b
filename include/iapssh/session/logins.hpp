#pragma once

#include "iapssh/login/own_keys.hpp"
#include "iapssh/session/backend.hpp"
#include "iapssh/session/connect_options.hpp"
#include "iapssh/session/sockets.hpp"

namespace iapssh::session {

// What a Login is wanted for.
enum class Purpose {
    share,  // a master, which is started unless another process does
    ahead,  // the same for a call that has yet to come. It makes no key, enrols none and leaves no failure behind
    own,    // a connection of the call's own, for which an exec'd gcloud finds a Login itself
    other_program,  // one that plain ssh will make
    report,         // to be shown. It is read from Google's APIs under either tunnel, and nothing is enrolled
};

// The one way to a Login, and the only step from the caller's own keys to an enrolment. Nothing if an exec'd gcloud
// is to find it, or if opening ahead would take an enrolment. All but `login` is set only for a report.
std::optional<login::Access> get_login(Backend& backend, os::Runner& runner, const openssh::Call& call,
                                       const gce::Vm& vm, Purpose purpose, const ConnectOptions& options,
                                       Deadline& deadline);

}  // namespace iapssh::session
