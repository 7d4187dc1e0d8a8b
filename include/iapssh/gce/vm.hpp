#pragma once

#include "iapssh/base/text.hpp"

namespace iapssh::gce {

// Which VM, and how that is known.
struct Vm {
    struct Sources {
        std::string project{};
        std::string zone{};
        std::string name{};
    };

    std::string project{};
    std::string zone{};
    std::string name{};
    Sources from{};

    bool operator==(const Vm& other) const {
        return project == other.project && zone == other.zone && name == other.name;
    }

    // projects/P/zones/Z/instances/N
    [[nodiscard]] std::string path() const;
    // N (P/Z), for messages.
    [[nodiscard]] std::string label() const;
    // N --project=P --zone=Z, for the gcloud commands that messages suggest.
    [[nodiscard]] std::string arguments() const;
};

// These checks are also what makes the three parts safe in a URL or on a command line.
bool is_instance_name(std::string_view text);
bool is_zone(std::string_view text);
bool is_project(std::string_view text);

// NAME.ZONE.PROJECT, NAME.ZONE.c.PROJECT.internal, projects/P/zones/Z/instances/N or a self link.
// NAME.c.PROJECT.internal gives a VM without a zone.
std::optional<Vm> parse_qualified(const std::string& text);

}  // namespace iapssh::gce
