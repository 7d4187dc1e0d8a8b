#pragma once

#include "iapssh/ansible/hosts.hpp"
#include "iapssh/os/environment.hpp"
#include "iapssh/resolve/claim.hpp"

// A host's variables as a source of claims.
namespace iapssh::resolve {

// What is known of one host, or of one VM of the instance list. Nothing else of its variables is ever cached.
struct Host {
    std::string name{};
    Claims claims{};
    Words groups{};       // Ansible's
    std::string vault{};  // a file of its variables that could not be opened
    std::string stamp{};  // of its host_vars, as they were read

    // Only in the instance list.
    std::string status{};
    std::string address{};  // the internal one
    std::string id{};
    Words labels{};  // each NAME=VALUE
};

// `environment` is for the variables in a ProxyCommand.
Host make_host(const ansible::HostVars& variables, const os::Environment& environment = {});

// What a word says by itself. A qualified name counts as `qualified`, and any other as `plain`.
Claims claims_of_word(const std::string& word, Source qualified, Source plain, const std::string& key = "");

// Every word by which Ansible or a person may mean the host.
Words aliases_of(const ansible::HostVars& variables, const Host& host);

// The spelling under which a name or an address is looked up.
std::string lookup_key(const std::string& host);

}  // namespace iapssh::resolve
