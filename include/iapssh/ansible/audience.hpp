#pragma once

#include "iapssh/ansible/inventory.hpp"
#include "iapssh/base/log.hpp"

namespace iapssh::ansible {

// Ansible hides the stderr of its ssh. This writes each topic to the run's own, once. Empty outside a run.
log::Audience audience_of(const Inventory& inventory);

// Forgets what was said to runs that have ended.
void sweep_audiences();

}  // namespace iapssh::ansible
