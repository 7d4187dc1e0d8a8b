#pragma once

#include "iapssh/gce/client.hpp"
#include "iapssh/gce/compute.hpp"

// All that iapssh itself asks of Google's APIs. None of it changes anything.
namespace iapssh::gce {

Instance get_instance(const Client& client, const Vm& vm, Deadline& deadline);
InstanceList list_instances(const Client& client, const std::string& project, Deadline& deadline);
Dictionary get_project_metadata(const Client& client, const std::string& project, Deadline& deadline);
// "TYPE BASE64" for each host key that the VM has published in its guest attributes.
Words get_host_keys(const Client& client, const Vm& vm, Deadline& deadline);

struct LoginProfile {
    struct Key {
        std::string text;
        std::int64_t expires;  // seconds since 1970; 0 for never
    };
    Words users;  // the primary one first
    std::vector<Key> keys;
};

LoginProfile get_login_profile(const Client& client, const std::string& project, Deadline& deadline);

// What a permission is granted on.
enum class Resource { project, instance, tunnel, service_account };

// Those of the permissions that the caller has on one of a VM's resources.
Words held_permissions(const Client& client, Resource resource, const Instance& instance, const Words& permissions,
                       Deadline& deadline);

}  // namespace iapssh::gce
