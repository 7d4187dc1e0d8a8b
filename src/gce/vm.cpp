#include "iapssh/gce/vm.hpp"

#include <cctype>

#include "iapssh/base/format.hpp"

namespace iapssh::gce {
namespace {

constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyz";

bool starts_with_letter(std::string_view text) {
    return !text.empty() && letters.find(text.front()) != std::string_view::npos;
}

std::optional<Vm> from_path(const std::string& text) {
    const Words parts = split(text, '/');
    if (parts.size() < 6) return std::nullopt;
    const auto tail = parts.end() - 6;
    const bool link = text.starts_with("https://") || text.starts_with("http://") || text.starts_with("//");
    if ((parts.size() > 6 && !link) || tail[0] != "projects" || tail[2] != "zones" || tail[4] != "instances") {
        return std::nullopt;
    }
    return Vm{tail[1], tail[3], tail[5]};
}

std::optional<Vm> from_dots(const std::string& text) {
    const Words parts = split(text, '.');
    if (parts.size() == 5 && parts[2] == "c" && parts[4] == "internal") return Vm{parts[3], parts[1], parts[0]};
    // Only a project of a domain, example.com:shop, has dots of its own.
    if (parts.size() == 3 || (parts.size() > 3 && contains(parts.back(), ":"))) {
        return Vm{join({parts.begin() + 2, parts.end()}, "."), parts[1], parts[0]};
    }
    return std::nullopt;
}

}  // namespace

std::string Vm::path() const {
    return sformat("projects/{}/zones/{}/instances/{}", project, zone, name);
}

std::string Vm::label() const {
    return sformat("{} ({}/{})", name, project, zone);
}

std::string Vm::arguments() const {
    return sformat("{} --project={} --zone={}", name, project, zone);
}

bool is_instance_name(std::string_view text) {
    return text.size() <= 63 && starts_with_letter(text) && made_of(text, "-") && lower(text) == text &&
           !text.ends_with('-');
}

bool is_zone(std::string_view text) {
    // A region, which has a dash and ends in a digit, then the zone's own part: europe-west1-b.
    const auto dash = text.rfind('-');
    if (!is_instance_name(text) || dash == std::string_view::npos) return false;
    const auto region = text.substr(0, dash);
    return contains(region, "-") && std::isdigit(static_cast<unsigned char>(region.back())) != 0 &&
           starts_with_letter(text.substr(dash + 1));
}

bool is_project(std::string_view text) {
    return text.size() <= 128 && made_of(text, "-.:") && made_of(text.substr(0, 1), "") && lower(text) == text;
}

std::optional<Vm> parse_qualified(const std::string& text) {
    if (const Words parts = split(text, '.'); parts.size() == 4 && parts[1] == "c" && parts[3] == "internal" &&
                                              is_instance_name(parts[0]) && is_project(parts[2])) {
        return Vm{parts[2], "", parts[0]};
    }
    auto vm = contains(text, "/") ? from_path(text) : from_dots(text);
    if (!vm || !is_project(vm->project) || !is_zone(vm->zone) || !is_instance_name(vm->name)) {
        return std::nullopt;
    }
    return vm;
}

}  // namespace iapssh::gce
