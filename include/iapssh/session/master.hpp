#pragma once

#include "iapssh/session/backend.hpp"
#include "iapssh/session/sockets.hpp"

namespace iapssh::session {

// Returns once a master listens on the call's socket, starting one, detached, unless another process does.
login::Login open_master(Backend& backend, os::Runner& runner, const openssh::Call& call, const gce::Vm& vm,
                         Seconds persist, Deadline& deadline);

// Tries the same for a call that has yet to come. Makes no key and enrols none, and leaves no failure behind for
// that call. Does nothing if the Login could take an enrolment.
void open_master_ahead(Backend& backend, os::Runner& runner, const openssh::Call& call, const gce::Vm& vm,
                       Seconds persist, Deadline& deadline);

}  // namespace iapssh::session
