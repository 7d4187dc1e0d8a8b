#pragma once

#include "cli/services.hpp"
#include "iapssh/cli/run.hpp"
#include "iapssh/session/router.hpp"

namespace iapssh::cli {

// One call of ssh, scp or sftp: the command to exec, with its connection made ready.
Outcome route(openssh::Tool tool, const Words& words);

// For a call that a run has yet to make: opens its connection, if that is sure and takes no enrolment.
void open_ahead(const openssh::Call& call);

session::Circumstances circumstances_of(const openssh::Call& call, const Settings& settings,
                                        const std::optional<ansible::Run>& run);

// Resolves a host, and sits out a fresh grant of the instance list as it does any other.
resolve::Host find_host(resolve::Resolver& resolver, const std::string& word, Deadline& deadline);
// Does `work` for the host's VM, and again if that turns out to have moved to another zone. Errors name the VM.
void at_vm(resolve::Resolver& resolver, const std::string& word, const resolve::Host& host, Deadline& deadline,
           const std::function<void(const resolve::Host&)>& work);

}  // namespace iapssh::cli
