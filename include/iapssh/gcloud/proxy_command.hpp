#pragma once

#include "iapssh/gcloud/flags.hpp"
#include "iapssh/os/environment.hpp"

namespace iapssh::gcloud {

// These are no flags of gcloud's. They stand for the operands of a ProxyCommand, and for a jump host and its project,
// which the host behind it may share.
inline constexpr const char* jump_host = "the jump host";
inline constexpr const char* proxied_vm = "the ProxyCommand's VM";
inline constexpr const char* proxied_port = "the ProxyCommand's port";
inline constexpr const char* jump_project = "the jump host's project";

// Splits as a shell would, but keeps each {{ ... }} within its word.
Words split_words(const std::string& text);

// What the call's ProxyCommand, if it runs gcloud, says about where the VM is and as whom to go there.
// Throws if that depends on a command that only a shell could run, and the call has no such flag of its own.
openssh::LongOptions flags_of_proxy_command(const openssh::Call& call, const os::Environment& environment);

}  // namespace iapssh::gcloud
