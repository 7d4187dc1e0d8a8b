#pragma once

#include "iapssh/os/system.hpp"
#include "iapssh/session/backend.hpp"

namespace iapssh::session {

// What shapes the way of a call, besides its own options.
struct Circumstances {
    bool reuse = true;
    Seconds persist{60};               // zero is for ever, as in OpenSSH
    std::optional<os::Process> run{};  // of Ansible
    bool can_prompt = false;
};

// A call and its VM to the command that makes the call.
class Router {
public:
    Router(Backend& backend, os::Runner& runner, Circumstances circumstances, Deadline& deadline)
        : backend_(backend), runner_(runner), circumstances_(std::move(circumstances)), deadline_(deadline) {}

    // The command to exec, with its connection made ready.
    os::Command connect(const openssh::Call& given, const gce::Vm& vm);
    // Makes ready the connection for a call that the run has yet to make, if that takes no enrolment.
    void open_ahead(const openssh::Call& given, const gce::Vm& vm);
    // All that `connect` would run, and then that command. Connects to no VM and enrols nothing.
    std::vector<os::Command> preview(const openssh::Call& given, const gce::Vm& vm);

private:
    [[nodiscard]] bool shares(const openssh::Call& call) const;
    os::Command connect_alone(const openssh::Call& call, const gce::Vm& vm);
    // Through OpenSSH with a Login, and otherwise through gcloud.
    os::Command command_for(const openssh::Call& call, const gce::Vm& vm, const std::optional<login::Login>& login,
                            const std::string& socket);

    Backend& backend_;
    os::Runner& runner_;
    Circumstances circumstances_;
    Deadline& deadline_;
};

}  // namespace iapssh::session
