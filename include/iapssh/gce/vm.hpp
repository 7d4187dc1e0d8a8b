#pragma once

#include "iapssh/base/text.hpp"

namespace iapssh::gce {

// Which VM. A host outside Compute Engine, in one of IAP's destination groups, has its region as zone and its address
// as name.
struct Vm {
    std::string project{};
    std::string zone{};
    std::string name{};
    std::string network{};
    std::string group{};

    bool operator==(const Vm&) const = default;
    [[nodiscard]] bool in_group() const { return !group.empty(); }
    [[nodiscard]] std::string region() const { return in_group() ? zone : zone.substr(0, zone.rfind('-')); }

    // projects/P/zones/Z/instances/N, or projects/P/regions/R/networks/W/destGroups/G/hosts/N
    [[nodiscard]] std::string path() const;
    // N (P/Z) or N (P/R/G), for messages.
    [[nodiscard]] std::string label() const;
    // N --project=P --zone=Z, for the gcloud commands that messages suggest.
    [[nodiscard]] std::string arguments() const;
};

// These checks are also what makes the three parts safe in a URL or on a command line.
bool is_instance_name(std::string_view text);
bool is_zone(std::string_view text);
bool is_project(std::string_view text);
bool is_region(std::string_view text);
// An IPv4 address or a name in DNS.
bool is_group_host(std::string_view text);

// NAME.ZONE.PROJECT, NAME.ZONE.c.PROJECT.internal, a path or a self link.
// NAME.c.PROJECT.internal gives a VM without a zone.
std::optional<Vm> parse_qualified(const std::string& text);

}  // namespace iapssh::gce
