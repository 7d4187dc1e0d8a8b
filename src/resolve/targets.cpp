// From one host to its Target. resolver.cpp finds the hosts that a word can mean.

#include <algorithm>

#include "iapssh/base/format.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/openssh/intent.hpp"
#include "iapssh/openssh/user_config.hpp"
#include "iapssh/resolve/patterns.hpp"
#include "iapssh/resolve/resolver.hpp"
#include "resolve/refusals.hpp"

namespace iapssh::resolve {

namespace {

View view_of(const ansible::Inventory& inventory) {
    if (inventory.skips_plugin) return View::skipped;
    if (inventory.embedding && !inventory.chosen) return View::none;
    if (inventory.plugin_vars) return View::plugin;
    return inventory.run || inventory.embedding ? View::inventory : View::whole;
}

}  // namespace

Route Resolver::route_for(openssh::Call call) const {
    call.long_options = flags_;
    return route_of(call, os::environment());
}

Request Resolver::request_for(const openssh::Call& call, const Host& host) const {
    const ansible::Inventory& inventory = catalog_.inventory();
    // By hand a host goes where Ansible's call for it would.
    const std::string dialled =
        host.dialled.problem.empty() && !inventory.run ? host.word().value : openssh::host_of(call);
    openssh::Call ansibles{.options = call.options, .operands = {dialled}};
    Request request{.call = route_for(ansibles), .view = view_of(inventory)};
    if (!reads_ssh_config_ || is_direct(host)) return request;

    const openssh::Call whole = as_from_ansible(call, host.login, rules_.login, inventory);
    openssh::Call& configured = request.configured = openssh::configured(whole, dialled, catalog_.runner());
    const bool has_proxy = request.call.proxy.is_there() || (!inventory.run && host.arguments.proxy.is_there());
    std::erase_if(configured.options, [&](const openssh::Option& option) {
        return has_proxy && openssh::has_proxy({.options = {option}});
    });
    request.ssh_config = route_of(configured, os::environment(), "ssh_config");
    // A ProxyCommand's %h is the HostName, wherever each of them was written.
    if (const auto name = openssh::first_value(configured, "hostname"); name && request.call.proxy.value == "gcloud") {
        ansibles.options.push_back(openssh::keyword("HostName", *name));
        request.call = route_for(ansibles);
    } else if (request.ssh_config.proxy.is_there() && request.ssh_config.place.vm.is_there() &&
               request.ssh_config.place.vm.value != request.call.place.vm.value) {
        request.call.place.vm = {};
    }
    // What is left is for the connection.
    std::erase_if(configured.options, [&](const openssh::Option& option) {
        const std::string name = openssh::parse_keyword(*option.value).name;
        return contains(name, "hostname") || name.starts_with("proxy") ||
               (name == "user" && !openssh::user_of(whole).empty()) || (name == "port" && openssh::port_of(whole));
    });
    return request;
}

Everyone Resolver::everyone_for(const openssh::LongOptions& flags, bool runs_gcloud) {
    Everyone everyone = rules_.everyone;

    const gcloud::Config& config = instances(flags).config();
    const std::string usual = config.get("core/project");
    if (usual.empty()) return everyone;
    const std::string problem = gce::is_project(usual) ? "" : "gcloud's default project is not a project id";
    if (rules_.guess) everyone.default_project = {usual, "gcloud's default", problem};
    const os::Environment& environment = catalog_.inventory().config.environment;
    const std::string name =
        first_set({config.flags().value("configuration"), value_of(environment, "CLOUDSDK_ACTIVE_CONFIG_NAME")});
    const char* variable = "CLOUDSDK_CORE_PROJECT";
    const std::string origin = !value_of(environment, variable).empty() ? variable
                               : !name.empty()                          ? "the gcloud configuration " + name
                               : runs_gcloud ? "gcloud's default, which the ProxyCommand goes by,"
                                             : "";
    if (!origin.empty()) everyone.gclouds = {usual, origin, problem};
    return everyone;
}

openssh::LongOptions Resolver::common_flags(const openssh::LongOptions& given) const {
    return identity_of(route_of({.operands = {""}, .long_options = given}, {}), {}, rules_.login);
}

Stated Resolver::common_project() {
    return locate_project({route_for({.operands = {""}})}, {.is_listed = false}, everyone_for(common_flags(flags_)));
}

bool Resolver::is_direct(const Host& host) const {
    // With the plugin, the patterns are for what Ansible dials.
    return host.is_direct() || (!catalog_.inventory().plugin_vars && matches(rules_.direct, host.name));
}

Target Resolver::locate(const openssh::Call& call, const Host& host, const Request& asked) {
    Target target{.word = openssh::host_of(call), .host = host, .direct = true, .asked = call};
    if (is_direct(host)) return target;
    Request request = for_host(asked, host);
    request.call.identity = fill_in(request.call, request.ssh_config).identity;
    const Host dialled = as_dialled(request, host);
    const bool is_renamed = dialled.word().value != host.word().value;
    if (is_for_plain_ssh(dialled) || (is_renamed && matches(rules_.direct, dialled.word().value))) return target;
    target.direct = false;

    if (!call.templated.empty()) {
        throw Error("Ansible has not rendered '" + join(openssh::render(call.templated), " ") + "'",
                    "Move it from ansible.cfg to the variable ansible_ssh_common_args, or run 'iapssh init'",
                    Fault::usage);
    }
    target.flags = identity_of(request.call, host.login, rules_.login);
    const bool runs_gcloud = first_of({request.call.proxy, request.ssh_config.proxy}).value == "gcloud";
    target.place = resolve::locate(request, dialled, everyone_for(target.flags, runs_gcloud));
    require_host(target.place.vm.value);
    target.vm = target.place.to_vm();
    complete_call(target, request, rules_.login, catalog_.inventory());
    return target;
}

void Resolver::complete_from_list(Target& target, Deadline& deadline) {
    Instances& lists = instances(target.flags);
    const gce::Vm vm = target.vm;
    // Where gcloud's default project serves, so does its default zone for those who may not list.
    const std::string usual_zone = lists.config().get("compute/zone");
    const bool may_be_usual = catalog_.is_absent() && !vm.name.empty() && gce::is_zone(usual_zone);
    std::optional<Instances::Listed> listed;
    try {
        listed = may_be_usual ? lists.listed_if_allowed({vm.project, usual_zone, vm.name}, deadline)
                              : lists.listed(vm.project, target.place.vm.value, false, deadline);
    } catch (const Error& error) {
        if (error.failure().suspected != Fault::api_denied) throw;
        throw Error(error.cause(), "Grant it, or name the VM and its zone in the inventory", error.fault());
    }
    if (!listed) {
        target.place.zone = {usual_zone, "gcloud's default"};
        return;
    }
    std::vector<Host>& found = listed->hosts;
    std::erase_if(found, [&](const Host& other) { return !vm.zone.empty() && other.vm().zone != vm.zone; });
    if (found.empty()) {
        listed->require_whole();
        const std::string& sought = target.place.vm.value;
        // A name without dots that no VM has is far more often a typo than a host outside IAP.
        throw Error(
            sformat("no VM in {}{} has {}", vm.project, vm.zone.empty() ? "" : "/" + vm.zone,
                    sought == target.word ? "this name or address"
                                          : sformat("the name or address {} ({})", sought, target.place.vm.source())),
            vm.name.empty() ? "Check it with 'iapssh ls', or list an ordinary host in 'direct'"
                            : "Check it with 'iapssh ls'",
            Fault::vm_missing);
    }
    Words labels;
    for (const auto& other : found) labels.push_back(other.vm().label());
    if (labels.size() > 1) throw ambiguous(labels);
    const Place only = place_of(found.front().vm(), found.front().link.origin);
    if (vm.name.empty()) {
        target.check_address = lists.address_check(target.place.vm.value);
        target.place.vm = only.vm;
    }
    if (vm.zone.empty()) target.place.zone = only.zone;
    target.was_listed = true;
}

Target Resolver::resolve(const openssh::Call& call, const Host& host, const Request& request, Deadline& deadline) {
    Target target = locate(call, host, request);
    if (target.direct || (!target.vm.name.empty() && !target.vm.zone.empty())) return target;
    try {
        complete_from_list(target, deadline);
    } catch (const Error& error) {
        throw naming_the_play(error, target);
    }
    target.vm = target.place.to_vm();
    return target;
}

}  // namespace iapssh::resolve
