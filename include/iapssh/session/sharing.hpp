#pragma once

#include "iapssh/session/sockets.hpp"

// Which connection a call's own options ask for.
namespace iapssh::session {

// Whether it asks for a shell, rather than a command or only a connection.
bool is_shell(const openssh::Call& call);
// False for what would outlive its client on a master, or is to be a master itself. In a run a forward is to last
// between the calls, as it does on OpenSSH's own master.
bool can_share(const openssh::Call& call, bool in_a_run);

// The master that a script starts with "-M -S PATH", and reaches by "-S PATH". Its socket is among iapssh's own, so
// that it is listed and is never taken for another VM's. PATH is a link to it, for plain ssh.
class NamedMaster {
public:
    // Nothing if the call names no path.
    static std::optional<NamedMaster> of(const openssh::Call& call, const gce::Vm& vm, bool in_a_run);

    [[nodiscard]] const Socket& socket() const { return socket_; }
    // Whether the call is to become that master.
    [[nodiscard]] bool is_to_start() const { return is_to_start_; }
    // Throws if something else is at the path.
    void link() const;
    void unlink() const;

private:
    NamedMaster(Socket socket, std::string link, bool is_to_start)
        : socket_(std::move(socket)), link_(std::move(link)), is_to_start_(is_to_start) {}

    Socket socket_;
    std::string link_;  // empty for a path with ssh's tokens, which only iapssh will find
    bool is_to_start_;
};

}  // namespace iapssh::session
