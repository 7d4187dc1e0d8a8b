#pragma once

#include "iapssh/gcloud/flags.hpp"
#include "iapssh/os/environment.hpp"

namespace iapssh::gcloud {

// What a ProxyCommand says. Its values may be templates, or commands that only a shell could run.
struct ProxyCommand {
    bool runs_gcloud = false;
    std::string unknown{};  // its first word that is not understood. Nothing below is then set
    std::string vm{};       // where it leads, if not to %h
    std::string port{};
    openssh::LongOptions flags{};  // gcloud's, for where the VM is and as whom to go there
    std::string through{};         // the program or the other VM, if it is not the IAP tunnel to that VM
    std::string own_project{};     // the one that an "iapssh proxy" names
};

// What %h and %n stand for.
struct HostTokens {
    std::string host_name;
    std::string typed;

    [[nodiscard]] std::string fill(const std::string& word) const {
        return replace_all(replace_all(word, "%h", host_name), "%n", typed);
    }
};

ProxyCommand read_proxy_command(const std::string& text, const HostTokens& host, const os::Environment& environment);

}  // namespace iapssh::gcloud
