#pragma once

#include "iapssh/openssh/call.hpp"

namespace iapssh::openssh {

// An operand that names a host. The host has no brackets; the other parts are empty when not given.
struct Remote {
    std::string user{};
    std::string host{};
    std::string port{};
    std::optional<std::string> path{};
    bool operator==(const Remote&) const = default;
};

// ssh's [user@]host or ssh://[user@]host[:port].
Remote parse_destination(const std::string& word);
// An operand of scp or sftp; nothing for a local path.
std::optional<Remote> parse_operand(Tool tool, const std::string& word);

// The hosts that a call names, in order, with repeats.
std::vector<Remote> remotes_of(const Call& call);
// The operands with `destination`, which is [user@]host, in place of every host.
Words operands_for(const Call& call, const std::string& destination);

std::optional<int> parse_port(std::string_view text);
int require_port(const std::string& text);

}  // namespace iapssh::openssh
