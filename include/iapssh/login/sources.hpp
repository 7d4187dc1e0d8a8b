#pragma once

#include "iapssh/gcloud/program.hpp"
#include "iapssh/login/access.hpp"

// The two sources of a Login. Each sees to it that the key is enrolled, and adds published host keys to known_hosts.
namespace iapssh::login {

Login ask_gcloud(const gcloud::Program& gcloud, const openssh::Call& call, const gce::Vm& vm, Deadline& deadline);

// Reads Google's APIs, and turns to gcloud only to enrol. Throws Fault::unsupported for a login that needs gcloud.
Login ask_google(const AccessReader& reader, const gcloud::Program& gcloud, const openssh::Call& call,
                 const gce::Vm& vm, Deadline& deadline);

// The same for a key that is in place already, and otherwise nothing.
std::optional<Login> read_google(const AccessReader& reader, const gcloud::Config& config, const openssh::Call& call,
                                 const gce::Vm& vm, Deadline& deadline);

}  // namespace iapssh::login
