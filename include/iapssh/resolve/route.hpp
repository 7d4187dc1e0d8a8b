#pragma once

#include "iapssh/gce/vm.hpp"
#include "iapssh/openssh/call.hpp"
#include "iapssh/os/environment.hpp"

// What ssh's options and gcloud's flags say about a host, wherever they were written.
namespace iapssh::resolve {

// A value and where it came from. One that cannot be used is there all the same, so nothing weaker answers for it.
struct Stated {
    std::string value{};
    std::string origin{};   // the flag, variable or setting; empty if nothing states it
    std::string problem{};  // why it cannot be used
    std::string file{};

    [[nodiscard]] bool is_there() const { return !origin.empty(); }
    [[nodiscard]] std::string source() const { return origin + (file.empty() ? "" : " in " + file); }
};

// The first that is there.
Stated first_of(std::initializer_list<Stated> values);

struct Place {
    Stated vm{};  // its name, or an address to find it by
    Stated zone{};
    Stated project{};
    // These three place a host of one of IAP's destination groups.
    Stated group{};
    Stated region{};
    Stated network{};

    // Its name is empty if there is only an address.
    [[nodiscard]] gce::Vm to_vm() const;
};

Place place_of(const gce::Vm& vm, const std::string& origin);

struct Route {
    Place place{};
    Stated port{};                    // that a ProxyCommand leads to
    openssh::LongOptions identity{};  // gcloud's other flags, such as --account
    Stated detour{};                  // a jump host, or a ProxyCommand that is not the IAP tunnel to the VM
    Stated block_project{};           // the one that a ProxyCommand of iapssh's own names
    Stated proxy{};  // any ProxyCommand or jump host. Its value is "gcloud", or the word that is not understood
};

// Of the call's options and long options. `origin` replaces the names of the flags. Throws on flags that disagree.
Route route_of(const openssh::Call& call, const os::Environment& environment, const std::string& origin = "");

// The call's, with the host's own for each part that it lacks or that Ansible has left a template.
Route fill_in(Route call, const Route& host);

}  // namespace iapssh::resolve
