#include "iapssh/gce/api.hpp"

#include "gce/ask.hpp"
#include "gce/resources.hpp"
#include "iapssh/base/error.hpp"
#include "iapssh/base/format.hpp"

namespace iapssh::gce {
namespace {

constexpr int most_pages = 2000;
constexpr const char* listed_fields =
    "id,selfLink,status,hostname,labels,"
    "networkInterfaces(network,networkIP,ipv6Address,accessConfigs/natIP,ipv6AccessConfigs/externalIpv6)";

ApiCall permission_test(Resource resource, const Instance& instance) {
    const Vm& at = instance.vm;
    switch (resource) {
        case Resource::project:
            return {"cloudresourcemanager", "v1/projects/" + at.project + ":testIamPermissions"};
        case Resource::instance:
            return {"compute", at.path() + "/testIamPermissions"};
        case Resource::tunnel:
            return {"iap", sformat("v1/projects/{}/iap_tunnel/zones/{}/instances/{}:testIamPermissions", at.project,
                                   at.zone, at.name)};
        case Resource::service_account:
            break;
    }
    return {"iam",
            "v1/projects/-/serviceAccounts/" + net::encode_segment(instance.service_account) + ":testIamPermissions"};
}

}  // namespace

Instance get_instance(const Client& client, const Vm& vm, Deadline& deadline) {
    const std::string fields = sformat("{},metadata,serviceAccounts/email,disks(boot,guestOsFeatures)", listed_fields);
    return read_instance(ask(client, {"compute", vm.path(), {{"fields", fields}}}, deadline));
}

InstanceList list_instances(const Client& client, const std::string& project, Deadline& deadline) {
    const net::Pairs query = {
        {"returnPartialSuccess", "true"},
        {"fields", sformat("nextPageToken,unreachables,items/*/warning/code,items/*/instances({})", listed_fields)}};
    ApiCall call{"compute", "projects/" + project + "/aggregated/instances", query};
    InstanceList found;
    for (int page = 0; page < most_pages; ++page) {
        const json::Value list = ask(client, call, deadline);
        for (const auto& zone : json::members(json::at(list, "items"))) {
            for (const auto& resource : json::items(json::at(zone.value(), "instances"))) {
                found.instances.push_back(read_instance(resource));
            }
            if (json::text(json::at(zone.value(), "warning"), "code") == "UNREACHABLE") {
                append_new(found.unreachable, {after_last(std::string(zone.key()), '/')});
            }
        }
        for (const auto& scope : json::items(json::at(list, "unreachables"))) {
            append_new(found.unreachable, {after_last(json::text(scope), '/')});
        }
        const std::string next = json::text(list, "nextPageToken");
        if (next.empty()) return found;
        call.query = query;
        call.query.emplace_back("pageToken", next);
    }
    throw Error(sformat("the instance list of {} is longer than the limit of {} pages", project, most_pages),
                "Give the VM's zone");
}

Dictionary project_metadata(const Client& client, const std::string& project, Deadline& deadline) {
    const ApiCall call{"compute", "projects/" + project, {{"fields", "commonInstanceMetadata"}}};
    return read_metadata(json::at(ask(client, call, deadline), "commonInstanceMetadata"));
}

Words host_keys(const Client& client, const Vm& vm, Deadline& deadline) {
    const ApiCall call{"compute", vm.path() + "/getGuestAttributes", {{"queryPath", "hostkeys/"}}, "", true};
    return read_host_keys(json::at(json::at(ask(client, call, deadline), "queryValue"), "items"));
}

LoginProfile login_profile(const Client& client, const std::string& project, Deadline& deadline) {
    const std::string path = own_user_path(client, deadline) + "/loginProfile";
    return read_login_profile(ask(client, {"oslogin", path, {{"projectId", project}}, "", true}, deadline));
}

std::string serial_output(const Client& client, const Vm& vm, Deadline& deadline) {
    // A negative start counts from the end.
    return json::text(ask(client, {"compute", vm.path() + "/serialPort", {{"start", "-16384"}}}, deadline), "contents");
}

Words held_permissions(const Client& client, Resource resource, const Instance& instance, const Words& permissions,
                       Deadline& deadline) {
    ApiCall call = permission_test(resource, instance);
    boost::json::object body;
    body["permissions"] = boost::json::array(permissions.begin(), permissions.end());
    call.body = boost::json::serialize(body);
    const json::Value answer = ask(client, call, deadline);
    Words held;
    for (const auto& permission : json::items(json::at(answer, "permissions"))) held.push_back(json::text(permission));
    return held;
}

}  // namespace iapssh::gce
