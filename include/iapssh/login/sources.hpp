#pragma once

#include "iapssh/gcloud/program.hpp"
#include "iapssh/login/access.hpp"
#include "iapssh/login/first_contact.hpp"

// The sources of a Login. Each adds the host keys that the VM has published to known_hosts.
namespace iapssh::login {

// OS Login signs for minutes.
inline constexpr std::int64_t certificate_seconds = 120;

// How far a key in metadata may reach.
enum class Scope { project, vm };

// These two see to it that gcloud's key, which must exist, is enrolled.
// Nothing if that can be left to a gcloud that is exec'd, unless `needs_login`.
std::optional<Login> ask_gcloud(const gcloud::Program& gcloud, const AccessReader& reader, const openssh::Call& call,
                                const gce::Vm& vm, Scope scope, bool needs_login, Deadline& deadline);
// Throws Fault::unsupported for a login that needs gcloud.
Login ask_google(const AccessReader& reader, const gce::Client& client, const openssh::Call& call, const gce::Vm& vm,
                 Scope scope, Deadline& deadline);

// Those for a gcloud that is exec'd. With `warns`, it says if they give a user's last key an expiry.
Words key_flags_for_gcloud(const AccessReader& reader, const openssh::Call& call, const gce::Vm& vm, bool warns,
                           Deadline& deadline);

struct Reading {
    bool own_keys = false;                    // for whatever keys or password the caller has, and not for gcloud's key
    bool connects = false;                    // so the VM must be running
    bool dry_run = false;                     // so known_hosts stays as it is
    const gce::Instance* instance = nullptr;  // if the caller has read it already
};

// Writes nothing to Google, and so tells whether the key is enrolled.
Access read_access(const AccessReader& reader, const openssh::Call& call, const gce::Vm& vm, const Reading& reading,
                   Deadline& deadline);

}  // namespace iapssh::login
