#pragma once

#include <functional>

#include "iapssh/gcloud/program.hpp"

namespace iapssh::tunnel {

// A port of 127.0.0.1 on which one gcloud serves every client, each through a tunnel of its own.
struct Listening {
    gce::Vm vm{};
    int port = 0;
    int local_port = 0;
    int lifeline = -1;  // a pipe. gcloud is ended when its other end is closed

    std::function<void()> on_ready{};                // a first tunnel has worked, and the port is open
    std::function<void(const Error&)> on_refusal{};  // of one client
};

using Listen = std::function<void(const Listening& listening, Deadline& deadline)>;

// One start of gcloud. Returns when the lifeline is closed, or when a client has failed and the credentials are no
// longer those that gcloud read at its start. The deadline holds until it is ready.
void listen_with_gcloud(const gcloud::Program& gcloud, const Listening& listening, Deadline& deadline);

}  // namespace iapssh::tunnel
