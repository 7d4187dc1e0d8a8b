#include "iapssh/resolve/host.hpp"

#include <algorithm>

#include "iapssh/base/error.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/base/quoting.hpp"
#include "iapssh/gcloud/flags.hpp"
#include "iapssh/openssh/intent.hpp"
#include "iapssh/os/sockets.hpp"

namespace iapssh::resolve {
namespace {

using ansible::Variable;

// A variable that has a fitting name may hold anything, a secret too, so a value of the wrong shape is not kept.
Stated checked(const Variable& variable, bool (*is_valid)(std::string_view), const char* what) {
    // Compute Engine gives zones as links.
    Stated stated{after_last(variable.value, '/'), variable.name, variable.problem, variable.file};
    if (!stated.is_there() || (stated.problem.empty() && is_valid(stated.value))) return stated;
    stated.problem = first_set({stated.problem, stated.source() + (variable.value.empty() ? " is empty" : " is not ") +
                                                    (variable.value.empty() ? "" : what)});
    stated.value.clear();
    return stated;
}

Stated project_in(const Variable& variable) {
    return checked(variable, gce::is_project, "a project id");
}

Stated zone_in(const Variable& variable) {
    return checked(variable, gce::is_zone, "a zone");
}

// That of a link to a zone or an instance; nothing for other text.
Stated linked_project(const Variable& variable) {
    const std::string project = between(variable.value, "projects/", "/zones/");
    return gce::is_project(project) ? Stated{project, variable.name} : Stated{};
}

Stated link_among(const std::vector<Variable>& links) {
    Stated found;
    for (const auto& link : links) {
        if (!link.problem.empty()) return {"", link.name, link.problem};
        const auto vm = contains(link.value, "/") ? gce::parse_qualified(link.value) : std::nullopt;
        if (!vm && contains(link.value, "/instances/")) return {"", link.name, link.name + " is not a link to a VM"};
        if (!vm) continue;
        if (found.is_there() && found.value != vm->path()) {
            return {"", link.name,
                    sformat("{} names {}, but {} names {}", found.origin, found.value, link.name, vm->path())};
        }
        found = {vm->path(), link.name};
    }
    return found;
}

// A name such as db_selfLink may be for some other VM, so it places only a host that has that VM's name.
void take_lone_links(Host& host, const std::vector<Variable>& all) {
    if (host.link.is_there()) return;
    const std::string word = host.word().value;
    std::vector<Variable> own = all;
    std::erase_if(own,
                  [&](const Variable& link) { return link.problem.empty() && after_last(link.value, '/') != word; });
    host.link = link_among(own);
    const Stated other = link_among(all);
    if (host.link.is_there() || !other.is_there() || host.dialled.is_there()) return;
    host.link = other;
    if (os::is_address(word)) {
        host.dialled = host.word();  // which the instance list is then asked about
    } else if (other.problem.empty()) {
        host.link = {"", other.origin,
                     sformat("its VM is in doubt: it is called {}, but {} says {}", word, other.origin,
                             after_last(other.value, '/'))};
    }
}

// Without what stands for whole options and cannot be rendered, the first of which goes to `unrendered`.
openssh::Call call_with(const std::string& ssh_args, const std::string& host, std::string& unrendered) {
    Words words = shell_split(ssh_args);
    words.insert(words.begin(), host);
    for (;;) {
        openssh::Call call = openssh::parse(openssh::Tool::ssh, words, gcloud::flag_takes_value);
        std::erase_if(call.options, [&](const openssh::Option& option) {
            const bool is_open = contains("FJo", std::string(1, option.letter)) && option.value->starts_with('{');
            if (is_open) unrendered = first_set({unrendered, *option.value});
            return is_open;
        });
        if (call.operands.size() == 1) return call;
        if (is_template(call.operands[1])) unrendered = first_set({unrendered, call.operands[1]});
        words.erase(words.end() - static_cast<std::ptrdiff_t>(call.operands.size() - 1));
    }
}

// Ansible passes these in a run. By hand, and under rsync, they would otherwise be lost.
void take_arguments(Host& host, const ansible::HostVars& variables, const os::Environment& environment) {
    if (trim(variables.ssh_args).empty()) return;
    const std::string word = first_set({after_last(variables.ansible_host.value, '@'), variables.name});
    const bool is_known = variables.ansible_host.problem.empty() && made_of(word, "._-:") && !word.starts_with('-');
    const char* origin = "ssh arguments";
    try {
        std::string unrendered;
        openssh::Call call = call_with(variables.ssh_args, is_known ? word : "{{ansible_host}}", unrendered);
        std::erase_if(call.long_options, [](const auto& flag) {
            const gcloud::FlagRule* rule = gcloud::find_rule(flag.name);
            return rule == nullptr || rule->reach == gcloud::Reach::refused || rule->reach == gcloud::Reach::display ||
                   rule->reach == gcloud::Reach::implied;
        });
        host.arguments = route_of(call, environment, origin);
        if (!unrendered.empty() && !host.arguments.detour.is_there()) {
            // What follows the template may be a secret.
            unrendered.resize(std::min(unrendered.find_first_not_of('}', unrendered.find('}')), unrendered.size()));
            host.arguments.detour = {unrendered, "or may have, by " + unrendered, "", origin};
        }
        const auto rendered = [](const std::string& value) { return is_template(value) ? "" : value; };
        host.login.user = first_set({host.login.user, rendered(openssh::user_of(call))});
        host.login.port = first_set({host.login.port, rendered(openssh::first_value(call, "port").value_or(""))});
        for (const auto& option : call.options) {
            if (option.letter == 'F') host.login.ssh_config = rendered(*option.value);
        }
    } catch (const Error& error) {
        host.arguments = {{.project = {"", origin, "in its ssh arguments, " + error.cause()}}};
    }
}

Stated dialled_of(const ansible::HostVars& variables) {
    const Variable& variable = variables.gcloud_host.name.empty() ? variables.ansible_host : variables.gcloud_host;
    return {Host::lookup_key(after_last(variable.value, '@')), variable.name, variable.problem};
}

LoginDefaults login_of(const ansible::HostVars& variables) {
    LoginDefaults login{.user = variables.user.value,
                        .port = variables.port.value,
                        .key = variables.key_file.value,
                        .extra_key = variables.gcloud_key_file.value};
    for (const auto& [flag, variable] : variables.gcloud_flags) {
        login.identity.push_back({flag, variable.problem.empty() ? variable.value : "{{ " + variable.name + " }}"});
    }
    return login;
}

}  // namespace

std::string Host::lookup_key(const std::string& host) {
    const std::string address = contains(host, ":") ? os::canonical_address(host) : "";
    return address.empty() ? host : address;
}

bool Host::is_linked() const {
    const auto linked = gce::parse_qualified(link.value);
    if (!linked || !dialled.is_there()) return linked.has_value();
    if (const auto named = gce::parse_qualified(dialled.value)) {
        return named->name == linked->name && (named->zone.empty() || named->zone == linked->zone);
    }
    return dialled.value == linked->name || has_word(addresses, dialled.value);
}

gce::Vm Host::vm() const {
    const std::string named = is_linked() ? link.value : word().value;
    const gce::Vm full = gce::parse_qualified(named).value_or(gce::Vm{.name = named});
    const std::string name_or_address =
        first_set({arguments.place.vm.problem.empty() ? arguments.place.vm.value : "", full.name});
    const auto part = [&](Stated Place::*which, const std::string& in_full, const Stated& variable) {
        const Stated& flag = arguments.place.*which;
        return first_set({flag.problem.empty() ? flag.value : "", in_full, (own.*which).value, variable.value});
    };
    return {part(&Place::project, first_set({full.project, between(link.value, "projects/", "/")}), project),
            part(&Place::zone, full.zone, zone), gce::is_instance_name(name_or_address) ? name_or_address : ""};
}

Host make_host(const ansible::HostVars& variables, const os::Environment& environment) {
    Host host{.name = variables.name,
              .groups = variables.groups,
              .is_listed = !variables.is_unlisted,
              .dialled = dialled_of(variables),
              .link = link_among(variables.self_links),
              .own = {.zone = zone_in(variables.gcloud_zone),
                      .project = project_in(variables.gcloud_project),
                      .group = checked(variables.group, gce::is_instance_name, "a group"),
                      .region = checked(variables.region, gce::is_region, "a region"),
                      .network = checked(variables.network, gce::is_instance_name, "a network")},
              .direct = checked(
                  variables.direct, [](auto text) { return parse_bool(text).has_value(); }, "true or false"),
              .project = project_in(variables.project),
              .project_is_everyones = variables.project_is_everyones,
              .play_project = project_in(variables.play_project),
              .play_zone = zone_in(variables.play_zone),
              .zone_project = first_of({linked_project(variables.gcloud_zone), linked_project(variables.play_zone),
                                        linked_project(variables.zone)}),
              .vault = variables.vault,
              .login = login_of(variables)};
    // An empty zone leaves it to the instance list, which is no weaker.
    if (!variables.zone.value.empty() || !variables.zone.problem.empty()) host.zone = zone_in(variables.zone);
    host.zone_is_malformed = variables.zone.problem.empty() && !host.zone.problem.empty();
    take_lone_links(host, variables.lone_links);
    for (const auto& address : variables.addresses) host.addresses.push_back(Host::lookup_key(address));
    take_arguments(host, variables, environment);
    if (!variables.via.name.empty()) host.arguments.detour = {"", "the variable " + variables.via.name};
    for (const auto& variable : variables.other_projects) {
        const Stated sign = first_of({linked_project(variable), project_in(variable)});
        const auto is_it = [&](const Stated& other) { return other.value == sign.value; };
        if (std::none_of(host.signs.begin(), host.signs.end(), is_it)) host.signs.push_back(sign);
    }
    return host;
}

Words aliases_of(const ansible::HostVars& variables, const Host& host) {
    Words spellings = host.is_linked() || !host.link.is_there() ? host.addresses : Words{};
    append(spellings, {host.name, after_last(variables.ansible_host.value, '@'), host.dialled.value, host.vm().name});
    Words aliases;
    for (const auto& spelling : spellings) {
        if (!spelling.empty()) append_new(aliases, {Host::lookup_key(spelling)});
    }
    return aliases;
}

}  // namespace iapssh::resolve
