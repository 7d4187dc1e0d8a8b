#pragma once

#include <functional>

#include "iapssh/gce/client.hpp"
#include "iapssh/gcloud/program.hpp"
#include "iapssh/tunnel/handshake.hpp"

namespace iapssh::tunnel {

// One client's bytes to and from a VM's port. It outlasts the tunnels that are tried for it.
struct Stream {
    gce::Vm vm{};
    int port = 0;
    int input = 0;
    int output = 1;
    // Nothing can have run before sshd's greeting, so until then an SSH client's words may go to another tunnel.
    bool ssh = false;

    std::function<void(Stage)> on_stage{};
    std::function<void()> on_settled{};  // a second after it is committed
    std::function<void()> on_silence{};  // when nothing has come from the VM for `silence_limit`
    Seconds silence_limit{};
    std::function<void()> on_tick{};  // after every `tick`, once it is committed
    Milliseconds tick{};

    std::string unanswered{};  // what the client said before the stream was committed
    bool committed = false;    // to this tunnel: there will be no other
    bool input_ended = false;
    bool hung_up = false;  // the reader has gone, or a signal asked us to end
};

// The two tunnels. Each carries the stream until either side ends it. The deadline holds until it is committed.
void carry_natively(gce::Credentials& credentials, Stream& stream, Deadline& deadline);
void carry_with_gcloud(const gcloud::Program& gcloud, Stream& stream, Deadline& deadline);

}  // namespace iapssh::tunnel
