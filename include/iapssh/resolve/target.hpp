#pragma once

#include "iapssh/resolve/rules.hpp"

namespace iapssh::resolve {

// Which VM, and as whom.
struct Target {
    std::string word{};  // the host, as it was given
    Host host{};
    bool direct = false;      // then nothing below is set
    Place place{};            // the parts of the VM, each with where it came from
    bool was_listed = false;  // one of them came from the instance list
    gce::Vm vm{};
    openssh::LongOptions flags{};  // gcloud's
    openssh::Call asked{};         // the call as it came
    openssh::Call call{};          // the same with its user, port and keys
};

// gcloud's flags for a host: the call's, then its variables, then the settings.
openssh::LongOptions identity_of(const Route& call, const LoginDefaults& host, const LoginDefaults& settings);

// Fills in the target's call. Ansible passes user, port and key itself, so `in_a_run` none is added.
void complete_call(Target& target, const Request& request, const LoginDefaults& settings, const ansible::Config& config,
                   bool in_a_run);

}  // namespace iapssh::resolve
