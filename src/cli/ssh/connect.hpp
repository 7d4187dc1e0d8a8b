#pragma once

#include "iapssh/cli/dispatch.hpp"
#include "iapssh/openssh/call.hpp"

namespace iapssh::cli {

// One call of ssh, scp or sftp: the command to exec, with its connection made ready.
Outcome route(openssh::Tool tool, const Words& words);

// For a call that a run has yet to make: opens its connection, if that is sure and takes no enrolment.
void open_ahead(const openssh::Call& call);

}  // namespace iapssh::cli
