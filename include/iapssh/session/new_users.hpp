#pragma once

#include "iapssh/session/backend.hpp"
#include "iapssh/session/connect_options.hpp"

namespace iapssh::session {

// A key for a user that the metadata does not know makes a new account, with sudo, on every VM that reads it. This
// gives how far the call's key may reach, and throws if it would make a user that nobody has stated or agreed to.
// A person's yes holds for as long as the process that asked lives, for its workers too.
login::Scope scope_for_key(Backend& backend, const openssh::Call& call, const gce::Vm& vm,
                           const ConnectOptions& options, Deadline& deadline);

}  // namespace iapssh::session
