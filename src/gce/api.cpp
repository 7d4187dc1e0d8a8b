#include "iapssh/gce/api.hpp"

#include <algorithm>

#include "gce/instance_json.hpp"
#include "iapssh/base/error.hpp"
#include "iapssh/base/format.hpp"

namespace iapssh::gce {
namespace {

constexpr int most_pages = 2000;
constexpr const char* listed_fields =
    "id,selfLink,status,hostname,"
    "networkInterfaces(network,networkIP,ipv6Address,accessConfigs/natIP,ipv6AccessConfigs/externalIpv6)";

json::Value ask(const Client& client, const ApiCall& call, Deadline& deadline) {
    auto document = json::parse(client.call(call, deadline));
    if (!document) throw Error("the " + call.api + " API did not answer with JSON", "", Fault::unsupported);
    return std::move(*document);
}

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
    return {"iam", "v1/projects/-/serviceAccounts/" + instance.service_account + ":testIamPermissions"};
}

}  // namespace

Instance get_instance(const Client& client, const Vm& vm, Deadline& deadline) {
    const std::string fields = sformat("{},metadata,serviceAccounts/email,disks/guestOsFeatures", listed_fields);
    return read_instance(ask(client, {"compute", vm.path(), {{"fields", fields}}}, deadline));
}

InstanceList list_instances(const Client& client, const std::string& project, Deadline& deadline) {
    const net::Pairs query = {{"returnPartialSuccess", "true"},
                              {"fields", sformat("nextPageToken,unreachables,items/*/instances({})", listed_fields)}};
    ApiCall call{"compute", "projects/" + project + "/aggregated/instances", query};
    InstanceList found;
    for (int page = 0; page < most_pages; ++page) {
        const json::Value list = ask(client, call, deadline);
        for (const auto& zone : json::members(json::at(list, "items"))) {
            for (const auto& resource : json::items(json::at(zone.value(), "instances"))) {
                found.instances.push_back(read_instance(resource));
            }
        }
        for (const auto& scope : json::items(json::at(list, "unreachables"))) {
            const std::string zone = after_last(json::text(scope), '/');
            if (!has_word(found.unreachable, zone)) found.unreachable.push_back(zone);
        }
        const std::string next = json::text(list, "nextPageToken");
        if (next.empty()) return found;
        call.query = query;
        call.query.emplace_back("pageToken", next);
    }
    throw Error(sformat("the instance list of {} is longer than the limit of {} pages", project, most_pages),
                "Give the VM's zone");
}

Dictionary get_project_metadata(const Client& client, const std::string& project, Deadline& deadline) {
    const ApiCall call{"compute", "projects/" + project, {{"fields", "commonInstanceMetadata"}}};
    return read_metadata(json::at(ask(client, call, deadline), "commonInstanceMetadata"));
}

Words get_host_keys(const Client& client, const Vm& vm, Deadline& deadline) {
    const json::Value attributes =
        ask(client, {"compute", vm.path() + "/getGuestAttributes", {{"queryPath", "hostkeys/"}}, "", true}, deadline);
    Words keys;
    // The VM writes these, and they go into known_hosts.
    for (const auto& item : json::items(json::at(json::at(attributes, "queryValue"), "items"))) {
        const std::string type = json::text(item, "key");
        const Words value = split_list(json::text(item, "value"), whitespace);
        if (json::text(item, "namespace") == "hostkeys" && !value.empty() && made_of(value.front(), "+/=") &&
            has_word({"ssh-rsa", "ssh-ed25519", "ecdsa-sha2-nistp256"}, type)) {
            keys.push_back(type + " " + value.front());
        }
    }
    std::sort(keys.begin(), keys.end());
    return keys;
}

LoginProfile get_login_profile(const Client& client, const std::string& project, Deadline& deadline) {
    const std::string path = "v1/users/" + client.credentials().principal() + "/loginProfile";
    const json::Value answer = ask(client, {"oslogin", path, {{"projectId", project}}, "", true}, deadline);
    LoginProfile profile;
    for (const auto& account : json::items(json::at(answer, "posixAccounts"))) {
        const bool primary = json::text(account, "primary") == "true";
        profile.users.insert(primary ? profile.users.begin() : profile.users.end(), json::text(account, "username"));
    }
    for (const auto& key : json::members(json::at(answer, "sshPublicKeys"))) {
        profile.keys.push_back({json::text(key.value(), "key"),
                                parse_count(json::text(key.value(), "expirationTimeUsec")).value_or(0) / 1'000'000});
    }
    return profile;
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
