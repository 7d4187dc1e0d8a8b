#pragma once

#include "iapssh/base/text.hpp"

namespace iapssh::ansible {

inline constexpr std::size_t max_hosts = 200'000;

struct Variable {
    std::string name{};  // empty when the host does not have it
    std::string value{};
    std::string problem{};  // why the value cannot be known
};

// The few variables of an inventory host that iapssh has a use for.
struct HostVars {
    std::string name{};
    std::vector<Variable> self_links{};
    Words addresses{};
    Variable ansible_host{};
    Variable zone{};
    Variable project{};
    Variable direct{};
    Variable user{};
    Variable port{};
    Variable key_file{};
    std::string vault{};  // a vault file of this host's that could not be opened
};

// Reads the output of "ansible-inventory --list".
std::vector<HostVars> parse_hosts(const std::string& listing);

}  // namespace iapssh::ansible
