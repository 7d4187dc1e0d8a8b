#pragma once

#include "iapssh/os/subprocess.hpp"

namespace iapssh::ansible {

// The folder of Mitogen's strategy plugins, for the Ansible on PATH. Throws, with how to install it, if there is none
// that works with that Ansible.
std::string find_mitogen(os::Runner& runner);

}  // namespace iapssh::ansible
