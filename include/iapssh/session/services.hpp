#pragma once

#include "iapssh/gcloud/credentials.hpp"
#include "iapssh/session/backend.hpp"

namespace iapssh::session {

// The three seams.
struct Machine {
    Clock& clock;
    os::Runner& runner;
    net::Http& http;
};

// All the ways to Google of one identity, which gcloud's flags choose.
class Services {
public:
    // `log_flags` are for an "iapssh proxy" that ssh starts.
    Services(const openssh::LongOptions& flags, Tunnel tunnel, const os::Store& cache, Machine machine, Words log_flags)
        : clock(machine.clock),
          runner(machine.runner),
          config(gcloud::Flags(flags), takes_default_credentials(tunnel)),
          credentials(gcloud, machine.http),
          client(machine.http, credentials, config.endpoints()),
          backend(tunnel, gcloud, credentials, client, cache, std::move(log_flags)) {}
    Services(const Services&) = delete;
    Services& operator=(const Services&) = delete;

    Clock& clock;
    os::Runner& runner;
    const gcloud::Config config;
    gcloud::Program gcloud{config, runner};
    gcloud::Credentials credentials;
    const gce::Client client;
    Backend backend;
};

}  // namespace iapssh::session
