#pragma once

#include "iapssh/base/error.hpp"
#include "iapssh/resolve/host.hpp"

// The rule of docs/host-resolution.md: an explicit project decides, any other holds only while nothing about the host
// contradicts it, and doubt refuses. Nothing here reads a file or asks anyone.
namespace iapssh::resolve {

inline constexpr const char* state_the_project = "Set ansible_gcloud_project in the inventory, or use gcp_compute";

// What is said for all hosts.
struct Everyone {
    Stated project{};         // under [iapssh]
    Stated gcloud_project{};  // these two under [gcloud]
    Stated gcloud_zone{};
    Stated default_project{};  // gcloud's, where "guess" allows it
    Stated gclouds{};          // gcloud's, where a variable, a named configuration or a ProxyCommand has it count
};

// How much of the caller's variables iapssh has.
enum class View {
    whole,      // by hand
    plugin,     // all of one host's
    inventory,  // a run without the plugin, whose plays may add hosts
    none,       // an Ansible inside another program, without the plugin
    skipped,    // a playbook whose call has gone around the project's plugin
};

struct Request {
    Route call{};
    Route ssh_config{};  // what that file gives the host
    View view = View::whole;
    openssh::Call configured{};  // all its options that count, and the name that it was asked about
};

// With the host's ssh arguments filled in, and without the templates among them that the host states otherwise.
Request for_host(Request request, const Host& host);

// The host as this request dials it: a HostName or a ProxyCommand may lead to another VM.
Host as_dialled(const Request& request, Host host);

// Whether it is for plain OpenSSH, by its variable or as an address of this machine. Throws on a variable that is
// neither true nor false.
bool is_for_plain_ssh(const Host& dialled);

// For a host as it is dialled. The zone may stay open, and the VM an address. Throws the refusal.
Place locate(const Request& request, const Host& host, const Everyone& everyone);

// The project alone.
Stated locate_project(const Request& request, const Host& host, const Everyone& everyone);

}  // namespace iapssh::resolve
