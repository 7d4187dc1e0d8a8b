#pragma once

#include "iapssh/gcloud/program.hpp"
#include "iapssh/login/access.hpp"
#include "iapssh/login/first_contact.hpp"

// The sources of a Login. Each adds the host keys that the VM has published to known_hosts.
namespace iapssh::login {

// gcloud gives a key whatever expiry it is told to. So a job's key gets its default only where a read shows that it can
// remove nothing else. With `warns`, so is an expiry that was asked for looked at.
FirstContact::KeyFlags key_flags_for_gcloud(const AccessReader& reader, const openssh::Call& call, const gce::Vm& vm,
                                            bool warns, Deadline& deadline);

// These two see to it that gcloud's key, which must exist, is enrolled.
Login ask_gcloud(const gcloud::Program& gcloud, const AccessReader& reader, const openssh::Call& call,
                 const gce::Vm& vm, Deadline& deadline);
// Throws Fault::unsupported for a login that needs gcloud.
Login ask_google(const AccessReader& reader, const gce::Client& client, const openssh::Call& call, const gce::Vm& vm,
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
