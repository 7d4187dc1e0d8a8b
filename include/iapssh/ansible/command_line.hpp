#pragma once

#include "iapssh/base/text.hpp"

namespace iapssh::ansible {

// What the command line of ansible-playbook, ansible or ansible-console says about the hosts.
struct CommandLine {
    std::string interpreter{};
    std::string script{};  // empty under "python -m"
    Words inventories{};
    Words extra_vars{};
    Words vault_ids{};
    Words vault_password_files{};
    Words playbooks{};
    Words playbook_dirs{};  // of these, the last one counts
    Words ssh_common_args{};
    Words ssh_extra_args{};
};

// Nothing for the argv of any other program.
std::optional<CommandLine> parse_command_line(const Words& argv);

}  // namespace iapssh::ansible
