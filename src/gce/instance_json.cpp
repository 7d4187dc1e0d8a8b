#include "gce/instance_json.hpp"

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
        if (instance.network.empty()) instance.network = json::text(interface, "network");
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
            if (json::text(feature, "type") == "WINDOWS") instance.windows = true;
        }
    }
    return instance;
}

}  // namespace iapssh::gce
