#pragma once

#include <functional>

#include "iapssh/ansible/inventory.hpp"
#include "iapssh/base/deadline.hpp"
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
    openssh::Call call{};          // the same with its user, port and keys, and ssh_config's options
    // Set where an address led to the VM. Throws Fault::vm_missing unless it still has it. For each new connection.
    std::function<void(const gce::Vm& vm, Deadline& deadline)> check_address{};
};

// gcloud's flags for a host: the call's, then its variables, then the settings.
openssh::LongOptions identity_of(const Route& call, const LoginDefaults& host, const LoginDefaults& settings);

// The call with the user, port and ssh_config that Ansible would give it, where it has none. In a run it has them all.
openssh::Call as_from_ansible(openssh::Call call, const LoginDefaults& host, const LoginDefaults& settings,
                              const ansible::Inventory& inventory);

// Fills in the target's call.
void complete_call(Target& target, const Request& request, const LoginDefaults& settings,
                   const ansible::Inventory& inventory);

}  // namespace iapssh::resolve
