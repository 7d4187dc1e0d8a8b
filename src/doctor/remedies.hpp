#pragma once

#include "iapssh/login/permissions.hpp"

// The gcloud commands that doctor suggests. Each opens as little as will do.
namespace iapssh::doctor {

inline std::string by_gcloud(const std::string& reason) {
    return "'gcloud compute ssh' logs in and enrols keys, because " + reason;
}

// An account as IAM commands write it.
std::string member_of(const std::string& account);

// `vm` may lack all but its place. `port` is the one to tunnel to.
std::string grant_command(const login::Permission& permission, const gce::Instance& vm, int port,
                          const std::string& account);
// The way in that needs no sshd.
Words serial_console_commands(const gce::Instance& vm);

// A rule for one tag, and that tag on the VM.
Words firewall_commands(const gce::Instance& vm, int port);

}  // namespace iapssh::doctor
