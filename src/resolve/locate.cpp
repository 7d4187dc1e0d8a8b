#include "iapssh/resolve/locate.hpp"

#include "iapssh/base/format.hpp"
#include "iapssh/os/sockets.hpp"

namespace iapssh::resolve {
namespace {

constexpr const char* state_the_zone = "Set ansible_gcloud_zone in the inventory, or use gcp_compute";
constexpr const char* correct_it = "Correct it";

Stated usable(const Stated& stated, const char* remedy) {
    if (!stated.problem.empty()) throw Error(stated.problem, remedy);
    return stated;
}

// Refuses unless `other` is absent or says the same.
void require_same(const char* part, const Stated& one, const Stated& other, const char* remedy) {
    if (!one.is_there() || !other.is_there() || usable(other, remedy).value == one.value) return;
    throw Error(sformat("its {} is in doubt: {} says {}, but {} says {}", part, one.source(), one.value, other.source(),
                        other.value),
                remedy);
}

// The first of those that are there, all of which must agree.
Stated agreed(const char* part, std::initializer_list<Stated> values, const char* remedy) {
    Stated first = usable(first_of(values), remedy);
    for (const Stated& other : values) require_same(part, first, other, remedy);
    return first;
}

Place name_in_full(const Host& host) {
    return place_of(gce::parse_qualified(host.word().value).value_or(gce::Vm{}),
                    first_set({host.dialled.origin, "qualified name"}));
}

Place link_of(const Host& host) {
    return place_of(gce::parse_qualified(usable(host.link, "Correct the link, or name the VM in ansible_host").value)
                        .value_or(gce::Vm{}),
                    host.link.origin);
}

Stated explicit_project(const Request& request, const Host& host) {
    const Stated named = name_in_full(host).project;
    if (request.call.place.project.is_there()) {
        const Stated& flag = request.call.place.project;
        usable(flag, is_template(flag.value) ? state_the_project : "Write it as plain text, or remove it");
        require_same("project", flag, named, "Correct one of them");
        return flag;
    }
    if (!named.is_there() && request.view == View::none) {
        throw Error("the inventory of an Ansible that runs inside another program cannot be seen",
                    "Run 'iapssh init' for the plugin, or name the inventory in IAPSSH_INVENTORY");
    }
    if (!named.is_there() && request.view == View::skipped) {
        throw Error("the call has gone around this project's plugin, so the play's variables cannot be seen",
                    "Run 'iapssh doctor', which says what keeps Ansible from it; a wrapper as ssh_executable must be "
                    "called iapssh");
    }
    // It may be one of the hosts that are unknown, and those could be anywhere.
    if (!named.is_there() && !host.is_listed && !host.unread.empty()) {
        throw Error(host.unread, "Make 'ansible-inventory --list' show the host, or give --project=PROJECT");
    }
    return agreed("project", {request.ssh_config.place.project, named, link_of(host).project, host.own.project},
                  "Correct the inventory, so that they are one project id");
}

// For a project that is not about this host in particular.
void require_no_sign(const Request& request, const Host& host, const Everyone& everyone, const Stated& project) {
    const std::string but = sformat("its project is in doubt: {} says {}, but ", project.source(), project.value);
    for (const Stated& sign : host.signs) require_same("project", project, sign, state_the_project);
    for (const Stated& sign : {request.call.block_project, request.ssh_config.block_project, everyone.gclouds}) {
        require_same("project", project, sign, state_the_project);
    }
    if (const Stated detour = first_of({request.call.detour, request.ssh_config.detour}); detour.is_there()) {
        throw Error(but + "it has a route of its own, " + detour.source(),
                    std::string(state_the_project) + ". A machine outside Google belongs in 'direct'");
    }
    if (request.view == View::inventory && !host.is_listed) {
        throw Error(but + "the inventory lacks this host, and a play's variables cannot be seen without the plugin",
                    std::string(state_the_project) + ", or run 'iapssh init' for the plugin");
    }
    if (request.view == View::plugin && !host.is_listed && !host.play_project.is_there()) {
        throw Error(
            but + "the inventory lacks this host, and the play that added it may have worked in another project",
            "Give add_host an ansible_gcloud_project, or list the host in the inventory");
    }
    if (!host.unread.empty() && !host.project.is_there()) throw Error(but + host.unread, state_the_project);
}

Stated inferred_project(const Request& request, const Host& host, const Everyone& everyone) {
    const bool is_the_hosts = host.project.is_there() && !host.project_is_everyones;
    Stated project =
        is_the_hosts ? usable(host.project, state_the_project)
                     : agreed("project", {everyone.project, everyone.gcloud_project, host.project}, state_the_project);
    if (!host.vault.empty()) {
        throw Error(
            sformat("its project {} {}, a vault that iapssh has no password for",
                    project.is_there() ? sformat("is in doubt: {} says {}, but so may", project.source(), project.value)
                                       : "may be in",
                    host.vault),
            std::string(state_the_project) + ", or give Ansible a vault password file");
    }
    project = agreed("project", {first_of({project, everyone.default_project}), host.play_project}, state_the_project);
    if (!project.is_there()) {
        throw Error(
            first_set({host.unread, "nothing states its project"}),
            host.is_listed ? state_the_project : std::string(state_the_project) + ", or give --project=PROJECT");
    }
    require_same("project", project, host.zone_project, state_the_project);
    // To google.cloud.iap, whose variables this host has, "project" means nothing.
    if (host.own.zone.is_there()) require_same("project", project, everyone.gcloud_project, state_the_project);
    if (!is_the_hosts) require_no_sign(request, host, everyone, project);
    return project;
}

Stated locate_zone(const Request& request, const Host& host, const Everyone& everyone, const Place& so_far) {
    const Stated named = name_in_full(host).zone;
    // An empty one is a ProxyCommand's, which looks the zone up.
    if (const Stated& flag = request.call.place.zone; flag.is_there() && !(flag.value.empty() && named.is_there())) {
        const char* remedy = is_template(flag.value) ? state_the_zone : "Write it as plain text, or remove it";
        require_same("zone", usable(flag, remedy), named, "Correct one of them");
        return flag;
    }
    const Stated& configured = request.ssh_config.place.zone;
    Stated own = agreed("zone",
                        {configured.value.empty() ? Stated{} : configured, named,
                         host.is_linked() ? link_of(host).zone : Stated{}, host.own.zone},
                        "Correct the inventory, so that they are one zone");
    if (own.is_there()) return own;
    // The variable is about the VM that the host was before another was dialled.
    if (host.link.is_there() && !host.play_zone.is_there()) return {};
    // Beside ansible_gcloud_project, a "zone" that is none is something else's, such as firewalld's.
    const bool is_anothers = host.own.project.is_there() && host.zone_is_malformed;
    const Stated variable = agreed("zone", {is_anothers ? Stated{} : host.zone, host.play_zone}, state_the_zone);
    return first_of({variable, so_far.to_vm().name.empty() ? Stated{} : everyone.gcloud_zone});
}

// Nothing for a VM.
std::optional<Place> place_in_group(const Request& request, const Host& host, Place place) {
    const Place named = name_in_full(host);
    for (const auto part : {&Place::group, &Place::region, &Place::network}) {
        place.*part =
            usable(first_of({request.call.place.*part, request.ssh_config.place.*part, named.*part, host.own.*part}),
                   correct_it);
    }
    if (!place.group.is_there() && !place.region.is_there() && !place.network.is_there()) return std::nullopt;
    const char* missing = !place.group.is_there()     ? "group"
                          : !place.region.is_there()  ? "region"
                          : !place.network.is_there() ? "network"
                                                      : nullptr;
    if (missing != nullptr) {
        throw Error(sformat("a host of a destination group needs a {} too", missing),
                    "Give --dest-group, --region and --network, or iapssh_dest_group, iapssh_region and iapssh_network",
                    Fault::usage);
    }
    // A variable "zone" may be meant for other hosts.
    if (request.call.place.zone.is_there() || named.zone.is_there() || host.is_linked()) {
        throw Error("it has both a destination group and the zone of a VM", "Remove one of them", Fault::usage);
    }
    if (!gce::is_group_host(place.vm.value)) {
        throw Error("'" + place.vm.value + "' is not a host name or IPv4 address", correct_it, Fault::usage);
    }
    return place;
}

}  // namespace

Request for_host(Request request, const Host& host) {
    Route arguments = host.arguments;
    // Ansible renders its variables, so in a run the call has whatever that one stood for.
    if (request.view != View::whole && is_template(arguments.detour.value)) arguments.detour = {};
    request.call = fill_in(request.call, arguments);
    const Place named = name_in_full(host);
    const Place linked = host.is_linked() ? link_of(host) : Place{};
    Place own = host.own;
    if (host.dialled.origin == "ansible_gcloud_host") own.vm = host.dialled;
    for (const auto part :
         {&Place::vm, &Place::zone, &Place::project, &Place::group, &Place::region, &Place::network}) {
        Stated& given = request.call.place.*part;
        if (is_template(given.value) && first_of({named.*part, linked.*part, own.*part}).is_there()) given = {};
    }
    return request;
}

Host as_dialled(const Request& request, Host host) {
    const Stated other = first_of({request.call.place.vm, request.ssh_config.place.vm});
    const std::string word = Host::lookup_key(other.value);
    // "gcloud compute config-ssh" gives each name in full an address, which may have passed to another VM since.
    const bool is_stale =
        os::is_address(word) && !request.call.place.vm.is_there() && gce::parse_qualified(host.word().value);
    if (other.is_there() && !is_stale) {
        const gce::Vm before = host.vm();
        if (word != before.name && word != host.name && word != host.word().value && !has_word(host.addresses, word)) {
            host.zone = host.play_zone = host.own.zone = {};
        }
        // A name in full still says where the VM of that name is.
        if (word != before.name || !gce::parse_qualified(host.word().value)) {
            if (const Stated named = name_in_full(host).project; !host.own.project.is_there()) host.own.project = named;
            host.dialled = {word, other.source(), other.problem};
        }
    }
    // In another project or zone, the same address may be any VM's.
    const Place& flags = request.call.place;
    const auto linked = gce::parse_qualified(host.link.value);
    const bool is_moved = linked && (first_set({flags.project.value, linked->project}) != linked->project ||
                                     first_set({flags.zone.value, linked->zone}) != linked->zone);
    if (is_moved && os::is_address(host.word().value)) {
        host.dialled = host.word();
        host.addresses.clear();
    }
    return host;
}

bool is_for_plain_ssh(const Host& dialled) {
    usable(dialled.direct, correct_it);
    return dialled.is_direct() ||
           (os::is_loopback(dialled.word().value) && !dialled.is_linked() && dialled.dialled.problem.empty());
}

Stated locate_project(const Request& request, const Host& host, const Everyone& everyone) {
    const Stated project = explicit_project(request, host);
    return project.is_there() ? project : inferred_project(request, host, everyone);
}

Place locate(const Request& request, const Host& host, const Everyone& everyone) {
    usable(first_of({request.call.proxy, request.ssh_config.proxy}),
           "Write the ProxyCommand with plain flags, or remove it. A host that needs it belongs in 'direct'");
    const Stated word = usable(host.word(), "Write it as plain text, or run 'iapssh init' for the plugin");
    Place place{.vm = first_of({host.is_linked() ? link_of(host).vm : Stated{}, name_in_full(host).vm, word}),
                .project = locate_project(request, host, everyone)};
    if (const auto in_group = place_in_group(request, host, place)) return *in_group;
    place.zone = locate_zone(request, host, everyone, place);
    return place;
}

}  // namespace iapssh::resolve
