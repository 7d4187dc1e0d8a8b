#pragma once

#include "iapssh/os/subprocess.hpp"
#include "iapssh/resolve/host.hpp"

// A call as a source of claims. All that it says about where its VM is, and as whom to go there, is followed or
// refused, and never dropped.
namespace iapssh::resolve {

struct Question {
    openssh::Call call{};
    std::string word{};  // what to look up
    // gcloud's: the call's own, and what its ProxyCommand stands for. Ansible may have left templates in them.
    openssh::LongOptions flags{};
    std::optional<Error> problem{};  // with its ProxyCommand, which is none for a direct host

    [[nodiscard]] bool has_templates() const;
    // Throws on a flag that is wrong, or that disagrees with another.
    [[nodiscard]] Claims claims() const;
};

// `flags` are those of the call's long options that are gcloud's. Reads ssh_config too.
Question question_of(const openssh::Call& call, const openssh::LongOptions& flags, os::Runner& runner);
// For a subcommand's [USER@]HOST.
Question question_of(const std::string& destination, const openssh::LongOptions& flags);

// Reading the inventory renders Ansible's ssh arguments for each host. Fills the templates in from there, or throws.
Question render_templates(Question question, const std::vector<Host>& entries);

// The projects that a jump host's name, or its own ProxyCommand in ssh_config, gives it.
Words projects_of_jump_host(const std::string& host, const openssh::Call& call, os::Runner& runner);

// Throws unless it can be a host name, an address or a qualified name.
void require_host(const std::string& host);

}  // namespace iapssh::resolve
