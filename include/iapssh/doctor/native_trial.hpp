#pragma once

#include "iapssh/doctor/checks.hpp"

namespace iapssh::doctor {

// For one who uses gcloud's tunnel: opens a native one to the VM's sshd, waits for the greeting and hangs up. It sends
// the VM nothing, and its failure is no fault of the set-up. It handles signals, so it is not for several threads.
Check try_native_tunnel(session::Backend& backend, const resolve::Target& target);

}  // namespace iapssh::doctor
