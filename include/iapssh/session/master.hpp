#pragma once

#include "iapssh/login/own_keys.hpp"
#include "iapssh/session/backend.hpp"
#include "iapssh/session/sockets.hpp"

namespace iapssh::session {

// The master that one call needs.
struct MasterRequest {
    const openssh::Call& call;
    const gce::Vm& vm;
    const Socket& socket;
    std::optional<Seconds> persist;  // nothing for a trial, which may end as soon as it has logged in
    login::Password password = login::Password::none;
    bool has_failed = false;  // an earlier try
};

// gcloud's dry run enrols the key where the VM has OS Login, and writes no metadata. Gives the user that it would be.
std::string enrol_in_os_login_alone(Backend& backend, const MasterRequest& request, Deadline& deadline);

os::Command master_command(Backend& backend, const MasterRequest& request, const login::Login& login,
                           const Deadline& deadline);

// One attempt, under the socket's lock. Returns once a detached master listens on the socket.
// A Login of gcloud's then has its user and the VM's id.
void start_master(Backend& backend, const MasterRequest& request, login::Login& login, Deadline& deadline);

}  // namespace iapssh::session
