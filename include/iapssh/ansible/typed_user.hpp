#pragma once

#include "iapssh/ansible/run.hpp"

namespace iapssh::ansible {

// Whether a user that a run connects as may have come from its command line or its environment, and is named by none of
// the playbooks on that line. Ansible does not tell where a value came from, so any other user is a file's.
bool may_have_typed(const Run& run, const std::string& user);

}  // namespace iapssh::ansible
