#pragma once

#include "iapssh/os/subprocess.hpp"
#include "iapssh/session/sockets.hpp"

// ssh's port forwards.
namespace iapssh::session {

// All of the call's as a master lists them, such as "-L 80:db:5432" however that was spelled.
Words listed_forwards(const openssh::Call& call);
// The port or the socket's path that one of those listens on. Empty for -w.
std::string listener_of(const std::string& listed);
// The port of this machine that a listed forward listens on, be it ssh's or iapssh's. Empty if it has none.
std::string local_port_of(const std::string& listed);

// Lets "status" and "close" see an ssh that this process is about to exec, and that has a connection of its own.
void announce_own(const Socket& socket, const openssh::Call& call, Master master, bool is_shared);

// ssh only warns of a port that is taken, and the command then reaches the target of whoever took it. So a forward
// of the same port to another target is cancelled first. Throws if another run is still using it.
void claim_forwards(const openssh::Call& call, const gce::Vm& vm, const Socket& socket, const os::Process& run,
                    os::Runner& runner, Deadline& deadline);

}  // namespace iapssh::session
