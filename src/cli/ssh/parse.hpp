#pragma once

#include "iapssh/openssh/call.hpp"

// What kind of call a vector is.
namespace iapssh::cli {

// Parses with iapssh's and gcloud's long options, and gives --command, --recurse and --compress OpenSSH's spelling.
// Throws if an scp or sftp vector has come to the ssh name.
openssh::Call parse_call(openssh::Tool tool, const Words& words);

// Whether plain OpenSSH should have it as it is: it connects to nothing, or it is gcloud's own call of a shim.
bool is_for_openssh(const openssh::Call& call);

// Whether it is an scp with more than one host, user or port, or from a host to itself.
bool needs_several_connections(const openssh::Call& call);

// By hand, -i is a key here and the inventory in the subcommands. Throws on one that is no key, since the call would
// go by the default inventory.
void require_keys(const openssh::Call& call, bool goes_by_inventory);

}  // namespace iapssh::cli
