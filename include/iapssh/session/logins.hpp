#pragma once

#include "iapssh/session/backend.hpp"
#include "iapssh/session/connect_options.hpp"
#include "iapssh/session/sockets.hpp"

namespace iapssh::session {

// What a Login is wanted for.
enum class Purpose {
    share,  // a master, which is started unless another process does
    ahead,  // the same for a call that has yet to come. It makes no key, enrols none and leaves no failure behind
    own,    // a connection that ssh will make by itself
    exec,   // the same, which is one exec'd "gcloud compute ssh" wherever that will do
};

// The one way to a Login, and the only step from the caller's own keys to an enrolment. Nothing only if opening ahead
// would take an enrolment.
std::optional<login::Login> get_login(Backend& backend, const openssh::Call& call, const gce::Vm& vm,
                                      const Socket& socket, Purpose purpose, const ConnectOptions& options,
                                      Deadline& deadline);

// Asks now about a user that such a call would make, for a caller that cannot ask then.
void confirm_user(Backend& backend, const openssh::Call& call, const gce::Vm& vm, const ConnectOptions& options,
                  Deadline& deadline);

}  // namespace iapssh::session
