#pragma once

#include "iapssh/doctor/checks.hpp"

namespace iapssh::doctor {

// Whether ansible.cfg has Ansible use iapssh, with the plugin and the Mitogen that it names.
Check check_config(const ansible::Config& config, os::Runner& runner);

}  // namespace iapssh::doctor
