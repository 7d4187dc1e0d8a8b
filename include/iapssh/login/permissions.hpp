#pragma once

#include "iapssh/gce/api.hpp"
#include "iapssh/login/metadata.hpp"

namespace iapssh::login {

// When a permission is needed.
enum class Need { always, lookup, os_login, sudo, project_keys, instance_keys, guest_attributes, service_account };

struct Permission {
    std::string name;
    Need need;
    gce::Resource resource;
    std::string role;  // the smallest predefined role that has it
};

// Every permission that iapssh, or gcloud on its behalf, can need. examples/terraform grants the same list.
const std::vector<Permission>& permissions();
std::string name_of(Need need);

struct MissingPermissions {
    std::vector<Permission> required;
    std::vector<Permission> optional;
};

// Those of the list that the caller has.
struct HeldPermissions {
    Words for_vm{};  // on the project, or on the VM's own resources
    Words on_project{};
};

HeldPermissions held_permissions(const gce::Client& client, const gce::Instance& vm, Deadline& deadline);

// `access` is null when the VM or its project could not be read. It `needs_lookup` if the instance list has to find it.
MissingPermissions missing_permissions(const HeldPermissions& held, const gce::Instance& vm, const Standing* access,
                                       bool needs_lookup);

}  // namespace iapssh::login
