#include "iapssh/base/format.hpp"
#include "resolve/place.hpp"

namespace iapssh::resolve {

void check_group(const Claims& claims) {
    const std::string group = claims.value(Part::group);
    const std::string region = claims.value(Part::region);
    const std::string network = after_last(claims.value(Part::network), '/');
    if (group.empty() && region.empty() && network.empty()) return;

    const auto check = [](const char* what, const std::string& value, bool is_valid) {
        if (is_valid) return;
        throw Error(value.empty() ? sformat("a host of a destination group needs a {} too", what)
                                  : sformat("'{}' is not a {}", value, what),
                    "Give --dest-group, --region and --network, or iapssh_dest_group, iapssh_region and iapssh_network",
                    Fault::usage);
    };
    check("group", group, gce::is_instance_name(group));
    check("region", region, gce::is_region(region));
    check("network", network, gce::is_instance_name(network));
    // A zone that the name or a link gave is a VM's. A variable "zone" may be meant for other hosts.
    const Claim* zone = claims.winner(Part::zone);
    if (zone != nullptr && (zone->source == Source::call || claims.is_from(Part::vm, zone->source))) {
        throw Error("it has both a destination group and the zone of a VM", "Remove one of them", Fault::usage);
    }
    const std::string address = claims.value(Part::vm);
    if (!address.empty()) check("host name or IPv4 address", address, gce::is_group_host(address));
}

}  // namespace iapssh::resolve
