#include "gce/resources.hpp"

#include <algorithm>

#include "iapssh/base/error.hpp"

namespace iapssh::gce {

Dictionary read_metadata(const json::Value& metadata) {
    Dictionary items;
    for (const auto& item : json::items(json::at(metadata, "items"))) {
        items.emplace(json::text(item, "key"), json::text(item, "value"));
    }
    return items;
}

Instance read_instance(const json::Value& resource) {
    const auto vm = parse_qualified(json::text(resource, "selfLink"));
    if (!vm) throw Error("Compute Engine described a VM without its self link", "", Fault::unsupported);
    Instance instance{.vm = *vm,
                      .id = json::text(resource, "id"),
                      .status = json::text(resource, "status"),
                      .metadata = read_metadata(json::at(resource, "metadata"))};
    const auto add_address = [&](const json::Value& object, std::string_view name) {
        if (auto address = json::text(object, name); !address.empty()) instance.addresses.push_back(address);
    };
    add_address(resource, "hostname");
    for (const auto& interface : json::items(json::at(resource, "networkInterfaces"))) {
        if (instance.network.empty()) {
            instance.network = json::text(interface, "network");
            instance.internal_address =
                first_set({json::text(interface, "networkIP"), json::text(interface, "ipv6Address")});
        }
        add_address(interface, "networkIP");
        add_address(interface, "ipv6Address");
        for (const auto& access : json::items(json::at(interface, "accessConfigs"))) add_address(access, "natIP");
        for (const auto& access : json::items(json::at(interface, "ipv6AccessConfigs"))) {
            add_address(access, "externalIpv6");
        }
    }
    for (const auto& account : json::items(json::at(resource, "serviceAccounts"))) {
        instance.service_account = json::text(account, "email");
    }
    for (const auto& disk : json::items(json::at(resource, "disks"))) {
        for (const auto& feature : json::items(json::at(disk, "guestOsFeatures"))) {
            if (json::text(disk, "boot") == "true" && json::text(feature, "type") == "WINDOWS") instance.windows = true;
        }
    }
    for (const auto& label : json::members(json::at(resource, "labels"))) {
        instance.labels.push_back(std::string(label.key()) + "=" + json::text(label.value()));
    }
    std::sort(instance.labels.begin(), instance.labels.end());
    return instance;
}

Words read_host_keys(const json::Value& guest_attributes) {
    Words keys;
    // The VM writes these, and they go into known_hosts.
    for (const auto& item : json::items(guest_attributes)) {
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

LoginProfile read_login_profile(const json::Value& resource) {
    LoginProfile profile;
    for (const auto& account : json::items(json::at(resource, "posixAccounts"))) {
        const bool primary = json::text(account, "primary") == "true";
        profile.users.insert(primary ? profile.users.begin() : profile.users.end(), json::text(account, "username"));
    }
    for (const auto& key : json::members(json::at(resource, "sshPublicKeys"))) {
        profile.keys.push_back({json::text(key.value(), "key"),
                                parse_count(json::text(key.value(), "expirationTimeUsec")).value_or(0) / 1'000'000,
                                std::string(key.key())});
    }
    return profile;
}

}  // namespace iapssh::gce
