#pragma once

#include "iapssh/gce/client.hpp"
#include "iapssh/gce/compute.hpp"

// All that iapssh itself reads from Google's APIs.
namespace iapssh::gce {

Instance get_instance(const Client& client, const Vm& vm, Deadline& deadline);
InstanceList list_instances(const Client& client, const std::string& project, Deadline& deadline);
Dictionary project_metadata(const Client& client, const std::string& project, Deadline& deadline);
LoginProfile login_profile(const Client& client, const std::string& project, Deadline& deadline);
// "TYPE BASE64" for each host key that the VM has published in its guest attributes.
Words host_keys(const Client& client, const Vm& vm, Deadline& deadline);

// The end of what the VM has written to its first serial port.
std::string serial_output(const Client& client, const Vm& vm, Deadline& deadline);

// What a permission is granted on.
enum class Resource { project, instance, tunnel, service_account };

// Those of the permissions that the caller has on one of a VM's resources.
Words held_permissions(const Client& client, Resource resource, const Instance& instance, const Words& permissions,
                       Deadline& deadline);

}  // namespace iapssh::gce
