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

std::optional<Vm> from_group_path(const std::string& text) {
    const Words parts = split(text, '/');
    if (parts.size() != 10) return std::nullopt;
    const Vm vm{parts[1], parts[3], parts[9], parts[5], parts[7]};
    const bool valid = is_project(vm.project) && is_region(vm.zone) && is_instance_name(vm.network) &&
                       is_instance_name(vm.group) && is_group_host(vm.name) && vm.path() == text;
    return valid ? std::optional(vm) : std::nullopt;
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
    if (in_group()) {
        return sformat("projects/{}/regions/{}/networks/{}/destGroups/{}/hosts/{}", project, zone, network, group,
                       name);
    }
    return sformat("projects/{}/zones/{}/instances/{}", project, zone, name);
}

std::string Vm::label() const {
    return sformat("{} ({}/{}{})", name, project, zone, in_group() ? "/" + group : "");
}

std::string Vm::arguments() const {
    return sformat("{} --project={} --zone={}", name, project, zone);
}

bool is_instance_name(std::string_view text) {
    return text.size() <= 63 && starts_with_letter(text) && made_of(text, "-") && lower(text) == text &&
           !text.ends_with('-');
}

bool is_region(std::string_view text) {
    return is_instance_name(text) && contains(text, "-") && std::isdigit(static_cast<unsigned char>(text.back())) != 0;
}

bool is_zone(std::string_view text) {
    const auto dash = text.rfind('-');
    return is_instance_name(text) && dash != std::string_view::npos && is_region(text.substr(0, dash)) &&
           starts_with_letter(text.substr(dash + 1));
}

bool is_group_host(std::string_view text) {
    return text.size() <= 253 && made_of(text, ".-") && made_of(text.substr(0, 1), "");
}

bool is_project(std::string_view text) {
    return text.size() <= 128 && made_of(text, "-.:") && made_of(text.substr(0, 1), "") && lower(text) == text;
}

std::optional<Vm> parse_qualified(const std::string& text) {
    if (const Words parts = split(text, '.'); parts.size() == 4 && parts[1] == "c" && parts[3] == "internal" &&
                                              is_instance_name(parts[0]) && is_project(parts[2])) {
        return Vm{parts[2], "", parts[0]};
    }
    if (contains(text, "/destGroups/")) return from_group_path(text);
    auto vm = contains(text, "/") ? from_path(text) : from_dots(text);
    if (!vm || !is_project(vm->project) || !is_zone(vm->zone) || !is_instance_name(vm->name)) {
        return std::nullopt;
    }
    return vm;
}

}  // namespace iapssh::gce
