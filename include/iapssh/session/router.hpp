#pragma once

#include "iapssh/session/commands.hpp"
#include "iapssh/session/logins.hpp"
#include "iapssh/session/sharing.hpp"

namespace iapssh::session {

// A call and its VM to the command that makes the call.
class Router {
public:
    Router(Backend& backend, os::Runner& runner, ConnectOptions options, Deadline& deadline)
        : backend_(backend), runner_(runner), options_(std::move(options)), deadline_(deadline) {}

    // The command to exec, with its connection made ready.
    os::Command connect(const openssh::Call& given, const gce::Vm& vm);
    // Makes the shared connection ready, whatever the call and the settings would choose.
    Socket share(const openssh::Call& given, const gce::Vm& vm);
    // The Login of the last `connect`, if that gave the client of a master. Such a client runs no LocalCommand.
    [[nodiscard]] const std::optional<login::Login>& shared_login() const { return shared_login_; }
    // The one that the call shares as things stand, which may be another call's.
    [[nodiscard]] Socket socket_for(const openssh::Call& call, const gce::Vm& vm) const {
        return way_for(call, vm).socket;
    }
    // Makes ready the connection for a call that the run has yet to make, if that takes no enrolment.
    void open_ahead(const openssh::Call& given, const gce::Vm& vm);

    struct Prepared {
        login::Login login;
        Control control;
    };
    // The same as `connect`, for a call that the plain ssh `caller` is making.
    Prepared prepare(const openssh::Call& given, const gce::Vm& vm, const os::Process& caller);

private:
    // A call, and the socket of its shared connection.
    struct Way {
        openssh::Call call;
        Socket socket;
    };

    [[nodiscard]] Way way_for(const openssh::Call& call, const gce::Vm& vm) const;
    [[nodiscard]] bool shares(const openssh::Call& call) const;
    std::optional<login::Login> login_for(const Way& way, const gce::Vm& vm, Purpose purpose);
    login::Login use_master(const Way& way, const gce::Vm& vm, int caller);
    // Nothing if the call is to have a connection of its own.
    std::optional<login::Login> try_master(const Way& way, const gce::Vm& vm, int caller);
    login::Login own_login(const Way& way, const gce::Vm& vm);
    os::Command control(const Way& way, const std::optional<NamedMaster>& named, const std::string& operation);
    // Lets "status" and "close" see a connection of the call's own, if it forwards ports or is a master.
    Control list_own(const openssh::Call& call, const gce::Vm& vm, const login::Login& login,
                     const std::optional<NamedMaster>& named);
    // Through OpenSSH, or through gcloud if that has to log in.
    os::Command command_for(const openssh::Call& call, const gce::Vm& vm, const login::Login& login,
                            const Control& control);

    Backend& backend_;
    os::Runner& runner_;
    ConnectOptions options_;
    Deadline& deadline_;
    std::optional<login::Login> shared_login_;
};

}  // namespace iapssh::session
