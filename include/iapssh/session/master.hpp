#pragma once

#include "iapssh/session/backend.hpp"
#include "iapssh/session/sockets.hpp"

namespace iapssh::session {

// Returns once a master listens on the call's socket, starting one, detached, unless another process does.
login::Login open_master(Backend& backend, os::Runner& runner, const openssh::Call& call, const gce::Vm& vm,
                         Seconds persist, Deadline& deadline);

}  // namespace iapssh::session
