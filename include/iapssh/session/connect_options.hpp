#pragma once

#include <functional>
#include <optional>

#include "iapssh/base/deadline.hpp"
#include "iapssh/gce/vm.hpp"
#include "iapssh/os/command.hpp"
#include "iapssh/os/system.hpp"

namespace iapssh::session {

// Asks a person a question.
using Confirm = std::function<bool(const std::string& question)>;

// What shapes the way of a call, besides its own options.
struct ConnectOptions {
    bool reuse = true;
    Seconds persist{60};               // zero is for ever, as in OpenSSH
    std::optional<os::Process> run{};  // of Ansible
    bool can_prompt = false;           // a login that may work with a person's help throws Fault::needs_prompt
    bool enrol = true;                 // the setting, unless it is "no"
    bool enrols_any_user = true;       // it is "yes"
    Words users{};                     // the setting
    Confirm confirm{};                 // set if a person can be asked about another user
    // Called before each new connection, if it is set. Throws unless the VM is still the one that is meant.
    std::function<void(const gce::Vm& vm, Deadline& deadline)> check_vm{};
    // For a dry run. It receives the commands that would make the connection ready, and none of them is run.
    std::vector<os::Command>* plan = nullptr;
};

}  // namespace iapssh::session
