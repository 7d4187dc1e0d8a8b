#pragma once

#include "iapssh/ansible/hosts.hpp"
#include "iapssh/resolve/route.hpp"

namespace iapssh::resolve {

// Who to be on a host, unless the call says.
struct LoginDefaults {
    std::string user{};
    std::string port{};
    std::string key{};
    std::string extra_key{};          // google.cloud.iap's, which Ansible's ssh connection does not pass
    std::string ssh_config{};         // the -F among its ssh arguments
    openssh::LongOptions identity{};  // gcloud's flags
};

// What is known of one host, or of one VM of the instance list. Nothing else of its variables is ever cached.
struct Host {
    std::string name{};
    Words groups{};  // Ansible's
    bool is_listed = true;

    Stated dialled{};   // ansible_gcloud_host or ansible_host. Beside one, the name is only a label
    Stated link{};      // its selfLink
    Words addresses{};  // of the link's VM
    Route arguments{};  // its ssh arguments
    Place own{};        // from the variables that can mean nothing else, such as ansible_gcloud_project
    Stated direct{};

    // The variables of these two names, which may be meant for something else.
    Stated project{};
    Stated zone{};
    bool zone_is_malformed = false;
    bool project_is_everyones = false;  // it comes from the group all
    Stated play_project{};              // where a play gives another value than the inventory
    Stated play_zone{};
    Stated zone_project{};  // that of a zone that is a link

    std::vector<Stated> signs{};  // the projects that other variables name
    std::string vault{};          // a closed one that is more specific than the file of its project
    std::string unread{};         // why a part of the inventory is unknown

    LoginDefaults login{};
    std::string stamp{};  // of its host_vars, as they were read

    // Only in the instance list.
    std::string status{};
    std::string address{};  // the internal one
    std::string id{};
    Words labels{};  // each NAME=VALUE

    [[nodiscard]] bool is_direct() const { return parse_bool(direct.value).value_or(false); }
    // What Ansible dials, or for google.cloud.iap its own variable.
    [[nodiscard]] Stated word() const { return first_of({dialled, {lookup_key(name), "host name"}}); }
    // Whether that is the VM of its link.
    [[nodiscard]] bool is_linked() const;
    // What it says of its VM, unchecked and as far as it does. For matching it against a word, never for connecting.
    [[nodiscard]] gce::Vm vm() const;

    // The spelling under which a name or an address is looked up.
    static std::string lookup_key(const std::string& host);
};

// `environment` is for the variables in a ProxyCommand.
Host make_host(const ansible::HostVars& variables, const os::Environment& environment = {});

// Every word by which Ansible or a person may mean the host.
Words aliases_of(const ansible::HostVars& variables, const Host& host);

}  // namespace iapssh::resolve
