#pragma once

#include "iapssh/session/leases.hpp"

// What "status" shows and "close" ends.
namespace iapssh::session {

struct Connection {
    std::string name{};  // of its socket
    Master master{};
    std::vector<User> users{};
    std::optional<os::Process> carrier{};
    // The master, once "-O stop" has taken its socket away. Another may be listening at that path by now.
    std::optional<os::Process> retired{};

    [[nodiscard]] Socket socket() const { return Socket(name); }
    [[nodiscard]] bool is_open() const;
};

// None of them notices.
std::vector<Connection> open_connections();

// For the call whose "ssh -O" is about to go to the socket. Keeps what is known of the master true.
void note_control(const Socket& socket, const openssh::Call& call);

// Both throw if it is still there.
void end_connection(const Connection& connection);
// One of the master's forwards, as it is listed there. The connection goes on, unless it was only for that one.
void end_forward(const Connection& connection, const std::string& forward);

}  // namespace iapssh::session
