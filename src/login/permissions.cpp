#include "iapssh/login/permissions.hpp"

#include <algorithm>
#include <array>

namespace iapssh::login {
using gce::Resource;

// A grant on the project covers everything. What is not granted there may be on the VM, its tunnel or its account.
HeldPermissions held_permissions(const gce::Client& client, const gce::Instance& vm, Deadline& deadline) {
    HeldPermissions held;
    for (const Resource resource :
         {Resource::project, Resource::instance, Resource::tunnel, Resource::service_account}) {
        Words asked;
        for (const auto& permission : permissions()) {
            const bool here = resource == Resource::project || permission.resource == resource;
            if (here && !has_word(held.for_vm, permission.name)) asked.push_back(permission.name);
        }
        if (resource != Resource::project && vm.vm.zone.empty()) break;
        if (asked.empty() || (resource == Resource::service_account && vm.service_account.empty())) continue;
        try {
            append(held.for_vm, gce::held_permissions(client, resource, vm, asked, deadline));
            if (resource == Resource::project) held.on_project = held.for_vm;
        } catch (const Error& error) {
            const bool is_closed = error.fault() == Fault::api_denied || error.fault() == Fault::api_disabled;
            if (resource == Resource::project || !is_closed) throw;
        }
    }
    return held;
}

const std::vector<Permission>& permissions() {
    static const std::string admin = "roles/compute.instanceAdmin.v1";
    static const std::string viewer = "roles/compute.viewer";
    static const std::vector<Permission> table = {
        {"iap.tunnelInstances.accessViaIAP", Need::always, Resource::tunnel, "roles/iap.tunnelResourceAccessor"},
        {"compute.instances.get", Need::always, Resource::instance, viewer},
        {"compute.projects.get", Need::always, Resource::project, viewer},
        {"compute.instances.list", Need::lookup, Resource::project, viewer},
        {"compute.instances.osLogin", Need::os_login, Resource::instance, "roles/compute.osLogin"},
        {"compute.instances.osAdminLogin", Need::sudo, Resource::instance, "roles/compute.osAdminLogin"},
        {"compute.projects.setCommonInstanceMetadata", Need::project_keys, Resource::project, admin},
        {"compute.globalOperations.get", Need::project_keys, Resource::project, viewer},
        {"compute.instances.setMetadata", Need::instance_keys, Resource::instance, admin},
        {"compute.zoneOperations.get", Need::instance_keys, Resource::project, viewer},
        {"compute.instances.getGuestAttributes", Need::guest_attributes, Resource::instance, viewer},
        {"iam.serviceAccounts.actAs", Need::service_account, Resource::service_account, "roles/iam.serviceAccountUser"},
    };
    return table;
}

std::string name_of(Need need) {
    constexpr std::array<const char*, 8> names = {
        "always", "lookup", "os-login", "sudo", "project-keys", "instance-keys", "guest-attributes", "service-account"};
    return names.at(static_cast<std::size_t>(need));
}

MissingPermissions missing_permissions(const HeldPermissions& held, const gce::Instance& vm, const Standing* access,
                                       bool needs_lookup) {
    // A project's keys reach all of its VMs, so whoever writes them must be able to act as any of its accounts.
    std::vector<Permission> lacking = permissions();
    lacking.push_back(
        {"iam.serviceAccounts.actAs", Need::project_keys, Resource::project, "roles/iam.serviceAccountUser"});
    std::erase_if(lacking, [&](const Permission& permission) {
        return has_word(permission.resource == Resource::project ? held.on_project : held.for_vm, permission.name);
    });
    const auto has = [&](Need need) {
        return std::none_of(lacking.begin(), lacking.end(), [&](const Permission& one) { return one.need == need; });
    };
    // A key goes to the VM when it may not go to the project.
    const bool can_enrol =
        has(Need::instance_keys) || (has(Need::project_keys) && (access == nullptr || !access->blocks_project_keys));
    // Not knowing the kind of login, name both kinds' permissions unless one kind would work.
    const bool no_way_in = access == nullptr && !can_enrol && !has(Need::os_login);
    const bool os_login = access != nullptr ? access->os_login : no_way_in;
    const bool must_enrol = access != nullptr ? !os_login && access->enrolled_until == 0 && !can_enrol : no_way_in;

    MissingPermissions missing;
    for (const auto& permission : lacking) {
        bool required = false;
        bool useful = false;
        switch (permission.need) {
            case Need::always:
                required = true;
                break;
            case Need::lookup:
                required = needs_lookup;
                useful = true;
                break;
            case Need::os_login:
                required = os_login;
                break;
            case Need::sudo:
                useful = os_login;
                break;
            case Need::project_keys:
                required = must_enrol && (access == nullptr || !access->blocks_project_keys);
                break;
            case Need::instance_keys:
                required = must_enrol && access != nullptr && access->blocks_project_keys;
                break;
            case Need::guest_attributes:
                useful = access != nullptr && access->guest_attributes;
                break;
            case Need::service_account:
                required =
                    !vm.service_account.empty() && (os_login || access == nullptr || access->enrolled_until == 0);
                useful = vm.id.empty();
                break;
        }
        if (required || useful) (required ? missing.required : missing.optional).push_back(permission);
    }
    return missing;
}

}  // namespace iapssh::login
