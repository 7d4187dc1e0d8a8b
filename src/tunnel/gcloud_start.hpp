#pragma once

#include "iapssh/os/command.hpp"

namespace iapssh::tunnel {

// Has gcloud's launcher run gcloud_start.py first, which keeps the tunnel from a deadlock. A gcloud that starts
// otherwise, or whose user has put a program of their own in that place, runs as it is.
os::Command without_deadlock(os::Command gcloud);

}  // namespace iapssh::tunnel
