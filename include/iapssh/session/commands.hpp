#pragma once

#include "iapssh/login/login.hpp"
#include "iapssh/os/command.hpp"

// OpenSSH's command lines, as values. `proxy` is the ProxyCommand.
namespace iapssh::session {

// Only these end a frozen tunnel: after 50 s. They go last, so that the caller's own values win.
openssh::Options keep_alive();
// How long a VM may be silent until ssh is about to give up on it; zero if it never does.
Seconds silence_limit(const openssh::Call& call);

// The options with which OpenSSH logs in. They go first, and so beat all others.
openssh::Options login_options(const login::Login& login, const Words& proxy);

// What a call has to do with a socket. By default nothing: it has a tunnel of its own.
struct Control {
    std::string socket{};
    bool listens = false;        // it has that tunnel too, and the socket is there so that it can be listed and closed
    std::string persist = "no";  // the caller's ControlPersist, for a master that the caller has asked for

    [[nodiscard]] openssh::Options options() const;
};

// Those of a master for the call, which follow its login's.
openssh::Options master_options(const openssh::Call& call, const std::string& socket, Seconds persist,
                                bool has_password);
// The call as one "gcloud compute ssh" or "gcloud compute scp", with `options` in place of its own, and more `flags`.
os::Command gcloud_command(const gcloud::Config& config, const openssh::Call& call, const gce::Vm& vm,
                           const login::Login& login, const openssh::Options& options, bool quiet, Words flags = {});
// The caller's ssh, scp or sftp, over a master's socket or a tunnel of its own.
// Should the master refuse the call, OpenSSH falls through to such a tunnel, never to a direct connection.
os::Command session_command(const openssh::Call& call, const gce::Vm& vm, const login::Login& login, const Words& proxy,
                            const Control& control);
// "ssh -O", with those of `options` that it has a use for. It acts on the socket and cannot connect.
os::Command control_command(const std::string& socket, const std::string& operation, openssh::Options options = {});

// Has scp or sftp run iapssh as its ssh, once for each host.
os::Command through_own_ssh(openssh::Call call);
// For that iapssh: the words that go before its own. Removes them from the environment.
Words take_forwarded_words();

}  // namespace iapssh::session
