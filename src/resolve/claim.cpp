#include "iapssh/resolve/claim.hpp"

#include <algorithm>
#include <array>

#include "iapssh/gcloud/flags.hpp"
#include "iapssh/gcloud/proxy_command.hpp"

namespace iapssh::resolve {
namespace {

constexpr std::array<Rank, 17> ranks = {{
    {Source::call, "the call"},
    {Source::qualified_name, "qualified name"},
    {Source::ssh_arguments, "ssh arguments"},
    {Source::self_link, "selfLink"},
    {Source::gcloud_host, "ansible_gcloud_host"},
    {Source::ansible_host, "host name"},
    {Source::gcloud_variable, "google.cloud.iap's variables"},
    {Source::variable, "other variables"},
    {Source::own_setting, "[iapssh]"},
    {Source::gcloud_section, "[gcloud]"},
    {Source::ansible_setting, "[defaults]"},
    {Source::group_all, "the group all"},
    {Source::instance_list, "instance list"},
    {Source::moved, "a namesake in another zone", true},
    {Source::other_project, "a variable that names a project", true},
    {Source::other_hosts, "the inventory's only project", true},
    {Source::gcloud_default, "gcloud's default", true},
}};

Part part_of_flag(const std::string& name) {
    static const std::map<std::string, Part> parts = {{"zone", Part::zone},
                                                      {"project", Part::project},
                                                      {"dest-group", Part::group},
                                                      {"region", Part::region},
                                                      {"network", Part::network},
                                                      {gcloud::proxied_vm, Part::vm},
                                                      {gcloud::proxied_port, Part::port},
                                                      {gcloud::jump_project, Part::other_project},
                                                      {gcloud::jump_host, Part::jump_host}};
    return parts.contains(name) ? parts.at(name) : Part::identity;
}

}  // namespace

std::span<const Rank> ranking() {
    return ranks;
}

bool is_guess(Source source) {
    return ranks.at(static_cast<std::size_t>(source)).guess;
}

std::string Claim::origin() const {
    std::string name(ranks.at(static_cast<std::size_t>(source)).name);
    if (key.empty() || source == Source::ssh_arguments) return name;
    if (source == Source::call) return "--" + key;
    return name.starts_with('[') ? name + " " + key : key;
}

void Claims::state(Part part, Source source, const std::string& value, const std::string& key) {
    if (!value.empty()) add({part, source, value, key});
}

void Claims::state(const gce::Vm& vm, Source source, const std::string& key) {
    state(Part::vm, source, vm.name, key);
    state(vm.in_group() ? Part::region : Part::zone, source, vm.zone, key);
    state(Part::project, source, vm.project, key);
    state(Part::network, source, vm.network, key);
    state(Part::group, source, vm.group, key);
}

void Claims::state(const openssh::LongOption& flag, Source source) {
    add({part_of_flag(flag.name), source, flag.value.value_or(""), flag.name});
}

void Claims::drop(std::initializer_list<Part> parts) {
    std::erase_if(all, [&](const Claim& one) { return std::count(parts.begin(), parts.end(), one.part) > 0; });
}

const Claim* Claims::winner(Part part) const {
    const Claim* best = nullptr;
    for (const Claim& claim : all) {
        if (claim.part == part && (best == nullptr || claim.source <= best->source)) best = &claim;
    }
    return best;
}

bool Claims::is_from(Part part, Source source) const {
    const Claim* best = winner(part);
    return best != nullptr && best->source == source;
}

std::string Claims::value(Part part) const {
    const Claim* best = winner(part);
    return best != nullptr && best->is_usable() ? best->value : "";
}

Words Claims::values(Part part) const {
    Words found;
    for (const Claim& claim : all) {
        if (claim.part == part && claim.is_usable()) append_new(found, {claim.value});
    }
    return found;
}

gce::Vm Claims::vm() const {
    const std::string name = value(Part::vm);
    if (const auto group = value(Part::group); !group.empty()) {
        return {value(Part::project), value(Part::region), name, after_last(value(Part::network), '/'), group};
    }
    return {value(Part::project), value(Part::zone), gce::is_instance_name(name) ? name : ""};
}

bool Claims::is_direct() const {
    return parse_bool(value(Part::direct)).value_or(false);
}

openssh::LongOptions Claims::identity() const {
    openssh::LongOptions flags;
    for (const Claim& claim : all) {
        const auto beats = [&](const Claim& other) {
            return other.part == Part::identity && other.key == claim.key && other.source < claim.source;
        };
        if (claim.part != Part::identity || std::any_of(all.begin(), all.end(), beats)) continue;
        const gcloud::FlagRule* rule = gcloud::find_rule(claim.key);
        const bool is_switch = rule != nullptr && !rule->takes_value && claim.value.empty();
        flags.push_back({claim.key, is_switch ? std::nullopt : std::optional(claim.value)});
    }
    return flags;
}

}  // namespace iapssh::resolve
