#pragma once

#include "iapssh/os/subprocess.hpp"
#include "iapssh/session/sockets.hpp"

// Port forwards that stay on a shared connection.
namespace iapssh::session {

struct PortForward {
    openssh::Option option;  // -D, -L or -R
    std::string listens_on;  // a port or a socket's path

    bool operator==(const PortForward&) const = default;
};

// The call's, however they were spelled. Those on port 0 are left out: each gets a new port.
std::vector<PortForward> port_forwards_of(const openssh::Call& call);

// ssh only warns of a port that is taken, and the command then reaches the target of whoever took it. So a forward
// of the same port to another target is cancelled first. Throws if another run is still using it.
void claim_forwards(const openssh::Call& call, const gce::Vm& vm, const Socket& socket, const os::Process& run,
                    os::Runner& runner, Deadline& deadline);

}  // namespace iapssh::session
