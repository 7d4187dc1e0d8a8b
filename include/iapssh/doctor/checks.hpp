#pragma once

#include "iapssh/resolve/resolver.hpp"
#include "iapssh/session/services.hpp"

// What "iapssh doctor" checks. Nothing here changes a cloud setting.
namespace iapssh::doctor {

enum class Status { ok, warn, fail, skip };

struct Check {
    std::string name;
    Status status;
    std::string detail;
    Words fixes{};    // commands
    Words missing{};  // permissions
    Words log{};      // the last lines of the VM's serial log
};
using Checks = std::vector<Check>;

Check failed(const std::string& name, const Error& error, Words fixes = {});

// Tools, ansible.cfg, login and inventory.
Checks check_setup(session::Services& services, resolve::Resolver& resolver, bool needs_ansible, Seconds wait);

// Each link to one VM, in order. `enrol` is the setting. Safe to call for several VMs at once.
Checks check_vm(session::Services& services, const resolve::Target& target, bool enrol);

}  // namespace iapssh::doctor
