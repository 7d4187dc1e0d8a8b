#pragma once

#include "iapssh/resolve/resolver.hpp"

// The hosts that a subcommand's patterns choose.
namespace iapssh::resolve {

struct Selected {
    Target target;  // with only its host's name, if that has failed
    std::optional<Error> failure{};
    std::string word{};  // as it was typed, if it was looked up as one host and not matched among many
};

// What a word means that is neither a group nor a shell pattern.
enum class PlainWord {
    one_host,  // as in a call: two VMs of that name are an error
    one_vm,    // the same, for work that is done to VMs: it must exist, and none may be both chosen and excluded
    any_host,  // every host of that name, and else as in a call
};

// Sorted by name. `flags` are gcloud's. Throws if they choose nothing, or one of their terms matches nothing.
std::vector<Selected> select_hosts(Resolver& resolver, const openssh::LongOptions& flags, const Words& words,
                                   PlainWord meaning, Deadline& deadline);

// The inventory's hosts that the flags admit. With `fresh`, the project's VMs stand in if there is no inventory, or if
// it has none of the project that the flags name.
std::vector<Host> hosts_to_choose(Resolver& resolver, const openssh::LongOptions& flags, bool fresh,
                                  Deadline& deadline);

}  // namespace iapssh::resolve
