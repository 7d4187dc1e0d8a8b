#pragma once

#include "iapssh/resolve/resolver.hpp"
#include "iapssh/session/backend.hpp"

// What "iapssh doctor" checks. Nothing here changes a cloud setting.
namespace iapssh::doctor {

enum class Status { ok, warn, fail, skip };

struct Check {
    std::string name;
    Status status;
    std::string detail;
    Words fixes{};          // commands
    Words missing{};        // permissions
    Words log{};            // the last lines of the VM's serial log
    Words request{};        // for an administrator: each a comment and a command that grants a role
    std::string project{};  // of those roles
};
using Checks = std::vector<Check>;

Check failed(const std::string& name, const Error& error, Words fixes = {});

struct Question {
    bool needs_ansible;
    bool is_about_hosts;  // so the refusal of another host is no failure
    Seconds wait;
};

// Tools, ansible.cfg, login, client and inventory.
Checks check_setup(session::Backend& backend, resolve::Resolver& resolver, const Question& question);

// What the caller lacks for a VM. `standing` is null if that could not be read, and only its project need be known.
Check check_permissions(session::Backend& backend, const gce::Instance& vm, const login::Standing* standing,
                        bool needs_lookup, int port);

// Each link to one VM, in order. `enrol` is the setting. Safe to call for several VMs at once.
Checks check_vm(session::Backend& backend, const resolve::Target& target, bool enrol);

}  // namespace iapssh::doctor
