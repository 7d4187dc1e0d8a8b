#pragma once

#include "iapssh/ansible/inventory.hpp"

namespace iapssh::ansible {

// Reads the inventory for the names of its groups. No host tells of those that are empty.
Words read_groups(const Inventory& inventory, os::Runner& runner);

}  // namespace iapssh::ansible
