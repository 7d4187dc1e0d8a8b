#pragma once

#include "iapssh/session/sockets.hpp"

// Two requests of OpenSSH's PROTOCOL.mux. ssh can make both, but tells their outcome only in words.
namespace iapssh::session {

// Nothing if the master does not say within a second.
std::optional<os::Process> process_of_master(const Socket& socket);

enum class Carried {
    whole,    // the channel was open, and has ended
    refused,  // by the VM
    nothing,  // the master has gone, and has not touched the client
};

// As "ssh -W": has the master connect a client to a port behind the VM. Gives up when the pipe `lifeline` is closed.
Carried carry_through_master(const Socket& socket, int client, const std::string& host, int port, int lifeline);

}  // namespace iapssh::session
