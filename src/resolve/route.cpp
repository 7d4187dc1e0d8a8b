#include "iapssh/resolve/route.hpp"

#include <algorithm>
#include <array>

#include "iapssh/base/error.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/gcloud/flags.hpp"
#include "iapssh/gcloud/proxy_command.hpp"
#include "iapssh/openssh/intent.hpp"

namespace iapssh::resolve {
namespace {

struct PlaceFlag {
    std::string_view name;
    Stated Place::*part;
    bool (*is_valid)(std::string_view);
    const char* what;
};

constexpr std::array<PlaceFlag, 5> place_flags = {{
    {"zone", &Place::zone, gce::is_zone, "a zone"},
    {"project", &Place::project, gce::is_project, "a project id"},
    {"dest-group", &Place::group, gce::is_instance_name, "a group"},
    {"region", &Place::region, gce::is_region, "a region"},
    {"network", &Place::network, [](auto text) { return gce::is_instance_name(after_last(text, '/')); }, "a network"},
}};

bool needs_a_shell(const std::string& text) {
    return !is_template(text) && text.find_first_of("$`%") != std::string::npos;
}

std::string unrendered(const std::string& text) {
    return "Ansible has not rendered '" + text + "', and iapssh cannot from what the inventory says of the host";
}

std::string only_a_shell_knows(const std::string& what, const std::string& value) {
    return sformat("the ProxyCommand gives {} as {}, which iapssh cannot work out", what, value);
}

void take_flag(Route& route, const openssh::LongOption& flag, const std::string& origin, bool in_proxy_command) {
    const std::string value = flag.value.value_or("");
    const bool is_a_command = in_proxy_command && needs_a_shell(value);
    const auto* rule = std::find_if(place_flags.begin(), place_flags.end(),
                                    [&](const PlaceFlag& one) { return one.name == flag.name; });
    if (rule == place_flags.end()) {
        if (is_a_command && openssh::find_option(route.identity, flag.name) == nullptr) {
            route.proxy.problem = only_a_shell_knows("--" + flag.name, value);
        }
        if (!is_a_command) {
            route.identity.insert(in_proxy_command ? route.identity.begin() : route.identity.end(), flag);
        }
        return;
    }
    Stated& part = route.place.*rule->part;
    Stated next{value, first_set({origin, "--" + flag.name})};
    if (is_a_command) {
        if (part.is_there()) return;
        next.value.clear();
        // Such a command looks the zone up by the VM's name. An empty zone has iapssh do the same.
        if (flag.name != "zone") next.problem = only_a_shell_knows("--" + flag.name, value);
    } else if (is_template(value)) {
        if (part.is_there() && !is_template(part.value)) return;
        next.problem = unrendered(flag.word());
    } else if (!rule->is_valid(value)) {
        next.problem = sformat("{} is not {}", flag.word(), rule->what);
    }
    if (part.is_there() && part.value != next.value && !is_template(part.value)) {
        throw Error(sformat("--{} is given as both {} and {}", flag.name, part.value, next.value), "Remove one of them",
                    Fault::usage);
    }
    part = next;
}

void take_proxy_command(Route& route, const gcloud::ProxyCommand& proxy, const std::string& origin) {
    const std::string from = first_set({origin, "ProxyCommand"});
    if (proxy.runs_gcloud) route.proxy.value = first_set({proxy.unknown, "gcloud"});
    if (!proxy.unknown.empty()) {
        route.proxy.problem = is_template(proxy.unknown) ? unrendered(proxy.unknown)
                                                         : sformat("{} has '{}', which iapssh does not understand",
                                                                   route.proxy.source(), proxy.unknown);
    }
    if (!proxy.vm.empty()) route.place.vm = {proxy.vm, from};
    if (!proxy.port.empty()) route.port = {proxy.port, from};
    for (const auto& flag : proxy.flags) take_flag(route, flag, from, true);
    if (!proxy.through.empty()) route.detour = {"", "a ProxyCommand through " + proxy.through, "", origin};
    if (!proxy.own_project.empty()) route.block_project = {proxy.own_project, "iapssh's ProxyCommand", "", origin};
}

}  // namespace

Stated first_of(std::initializer_list<Stated> values) {
    const auto* found = std::find_if(values.begin(), values.end(), [](const Stated& one) { return one.is_there(); });
    return found == values.end() ? Stated{} : *found;
}

gce::Vm Place::to_vm() const {
    if (!group.value.empty()) {
        return {project.value, region.value, vm.value, after_last(network.value, '/'), group.value};
    }
    return {project.value, zone.value, gce::is_instance_name(vm.value) ? vm.value : ""};
}

Place place_of(const gce::Vm& vm, const std::string& origin) {
    const auto part = [&](const std::string& value) { return value.empty() ? Stated{} : Stated{value, origin}; };
    if (!vm.in_group()) return {part(vm.name), part(vm.zone), part(vm.project)};
    return {part(vm.name), {}, part(vm.project), part(vm.group), part(vm.zone), part(vm.network)};
}

Route route_of(const openssh::Call& call, const os::Environment& environment, const std::string& origin) {
    Route route;
    for (const auto& flag : call.long_options) take_flag(route, flag, origin, false);
    const std::string host = openssh::host_of(call);
    const std::string dialled = replace_all(openssh::first_value(call, "hostname").value_or(host), "%h", host);
    if (dialled != host) route.place.vm = {dialled, "HostName", "", origin};
    if (const std::string hops = openssh::first_value(call, "proxyjump").value_or("none"); lower(hops) != "none") {
        route.detour = {"", "the jump host " + hops, "", origin};
    }
    const std::string command = openssh::first_value(call, "proxycommand").value_or("");
    if (openssh::has_proxy(call)) route.proxy = {"", "the ProxyCommand", "", origin};
    take_proxy_command(route, gcloud::read_proxy_command(command, {dialled, host}, environment), origin);
    if (is_template(route.place.vm.value)) route.place.vm.problem = unrendered(route.place.vm.value);
    return route;
}

Route fill_in(Route call, const Route& host) {
    const auto fill = [](Stated& part, const Stated& own) {
        if (own.is_there() && (!part.is_there() || is_template(part.value))) part = own;
    };
    for (const PlaceFlag& flag : place_flags) fill(call.place.*flag.part, host.place.*flag.part);
    fill(call.place.vm, host.place.vm);
    fill(call.port, host.port);
    fill(call.proxy, host.proxy);
    fill(call.detour, host.detour);
    fill(call.block_project, host.block_project);
    std::erase_if(call.identity, [&](const auto& flag) {
        return flag.is_template() && openssh::find_option(host.identity, flag.name) != nullptr;
    });
    const openssh::LongOptions given = call.identity;
    std::copy_if(host.identity.begin(), host.identity.end(), std::back_inserter(call.identity),
                 [&](const auto& flag) { return openssh::find_option(given, flag.name) == nullptr; });
    return call;
}

}  // namespace iapssh::resolve
