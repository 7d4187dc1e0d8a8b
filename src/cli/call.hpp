#pragma once

#include "iapssh/ansible/inventory.hpp"
#include "iapssh/gcloud/flags.hpp"
#include "iapssh/resolve/host.hpp"

// What kind of call a vector is.
namespace iapssh::cli {

// Parses with iapssh's and gcloud's long options. Throws if an scp or sftp vector has come to the ssh name.
openssh::Call parse_call(openssh::Tool tool, const Words& words);

// Whether plain OpenSSH should have it as it is: it connects to nothing, or it is gcloud's own call of a shim.
bool is_for_openssh(const openssh::Call& call);

// Whether it is an scp with more than one host, user or port, or from a host to itself.
bool needs_several_connections(const openssh::Call& call);

// Throws unless it can be a host name, an address or a qualified name.
void require_host(const std::string& host);

// Adds, as options, all else that bears on a call to a VM: gcloud's --strict-host-key-checking, google.cloud.iap's
// key, and outside a run the user, port and key that Ansible would pass.
openssh::Call complete_call(openssh::Call call, const resolve::Host& host, const ansible::Inventory& inventory,
                            const gcloud::Flags& flags);

}  // namespace iapssh::cli
