#pragma once

#include "iapssh/gcloud/flags.hpp"
#include "iapssh/os/environment.hpp"

namespace iapssh::gcloud {

// Splits as a shell would, but keeps each {{ ... }} within its word.
Words split_words(const std::string& text);

// What a ProxyCommand says. Its values may be templates, or commands that only a shell could run.
struct ProxyCommand {
    std::string vm{};  // where it leads, if not to the host
    std::string port{};
    openssh::LongOptions flags{};  // gcloud's, for where the VM is and as whom to go there
    std::string through{};         // the program or the other VM, if it is not the IAP tunnel to that VM
    std::string own_project{};     // the one that an "iapssh proxy" names
};

// `host` is what %h stands for.
ProxyCommand read_proxy_command(const std::string& text, const std::string& host, const os::Environment& environment);

}  // namespace iapssh::gcloud
