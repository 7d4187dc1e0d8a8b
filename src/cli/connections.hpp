#pragma once

#include "cli/subcommands.hpp"
#include "iapssh/session/sockets.hpp"

namespace iapssh::cli {

struct Connection {
    session::Socket socket;
    session::Master master;
};

struct Chosen {
    std::vector<Connection> connections;
    bool failed = false;  // some host's VM is unknown
};

// The open connections that the patterns and flags of status or close choose.
Chosen chosen_connections(const Arguments& arguments, const char* subcommand);

}  // namespace iapssh::cli
