#pragma once

#include "cli/subcommands.hpp"
#include "iapssh/session/connections.hpp"

namespace iapssh::cli {

struct Chosen {
    std::vector<session::Connection> connections;
    bool failed = false;  // some host's VM is unknown
};

// The open connections that the patterns and flags of status or close choose.
Chosen chosen_connections(const Arguments& arguments, const char* subcommand);

// Its users, without those that another of their kind has started, as "iapssh run" starts ssh.
std::vector<session::User> main_users(const session::Connection& connection);
std::string name_of(session::Use use);
// Such as "idle", "run 4711, command 4712" or "retired: command 4712".
std::string use_of(const session::Connection& connection);

}  // namespace iapssh::cli
