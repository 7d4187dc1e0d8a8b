#include "iapssh/resolve/host.hpp"

#include "iapssh/base/format.hpp"
#include "iapssh/gce/vm.hpp"
#include "iapssh/os/sockets.hpp"

namespace iapssh::resolve {
namespace {

// Sets `part` and `source`, or returns why not.
std::string take(const ansible::Variable& variable, bool (*is_valid)(std::string_view), const char* what,
                 std::string& part, std::string& source) {
    if (variable.name.empty() || !variable.problem.empty()) return variable.problem;
    const std::string value = after_last(variable.value, '/');  // Compute Engine gives zones as links
    if (!is_valid(value)) return sformat("{} is '{}', which is not {}", variable.name, variable.value, what);
    part = value;
    source = variable.name;
    return {};
}

// Returns whether the links settle the matter, for good or ill.
bool take_self_link(Host& host, const std::vector<ansible::Variable>& links) {
    std::optional<gce::Vm> found;
    for (const auto& link : links) {
        const auto vm = contains(link.value, "/") ? gce::parse_qualified(link.value) : std::nullopt;
        std::string problem = link.problem;
        if (vm && found && *vm != *found) problem = "self links name both " + found->label() + " and " + vm->label();
        if (!problem.empty()) {
            host.vm.name.clear();
            host.problems.name = problem;
            return true;
        }
        if (!vm) continue;
        found = vm;
        set_vm(host, *vm, link.name);
    }
    return found.has_value();
}

}  // namespace

void set_project(Host& host, const std::string& project, const std::string& source) {
    host.vm.project = project;
    host.vm.from.project = source;
    host.problems.project.clear();
}

void set_zone(Host& host, const std::string& zone, const std::string& source) {
    host.vm.zone = zone;
    host.vm.from.zone = source;
    host.problems.zone.clear();
}

void set_vm(Host& host, const gce::Vm& vm, const std::string& source) {
    host.vm.name = vm.name;
    host.vm.from.name = source;
    if (!vm.project.empty()) set_project(host, vm.project, source);
    if (!vm.zone.empty()) set_zone(host, vm.zone, source);
}

Host make_host(const ansible::HostVars& variables) {
    Host host{.name = variables.name,
              .direct = parse_bool(variables.direct.value).value_or(false),
              .user = variables.user.value,
              .port = variables.port.value,
              .key_file = variables.key_file.value,
              .vault = variables.vault};
    gce::Vm& vm = host.vm;
    host.problems.zone = take(variables.zone, gce::is_zone, "a zone", vm.zone, vm.from.zone);
    host.problems.project = take(variables.project, gce::is_project, "a project id", vm.project, vm.from.project);

    const ansible::Variable& renamed = variables.ansible_host;
    const std::string dialled = after_last(renamed.name.empty() ? host.name : renamed.value, '@');
    const std::string source = first_set({renamed.name, from_name});
    if (take_self_link(host, variables.self_links)) {
        // Nothing is more exact.
    } else if (!renamed.problem.empty()) {
        host.problems.name = renamed.problem;
    } else if (const auto qualified = gce::parse_qualified(dialled)) {
        set_vm(host, *qualified, source);
    } else if (gce::is_instance_name(dialled)) {
        set_vm(host, {.name = dialled}, source);
    } else {
        // The host's own name is only a label here, and may well be some other VM's.
        host.address = lookup_key(dialled);
    }
    if (!variables.direct.name.empty() && !parse_bool(variables.direct.value)) {
        host.problems.name = "iapssh_direct is neither true nor false";
    }
    if (!host.vault.empty() && vm.project.empty() && host.problems.project.empty()) {
        host.problems.project = "project may be hidden in " + host.vault + ", a vault that iapssh has no password for";
    }
    return host;
}

Words aliases_of(const ansible::HostVars& variables, const Host& host) {
    Words spellings = variables.addresses;
    append(spellings, {host.name, after_last(variables.ansible_host.value, '@'), host.vm.name, host.address});
    Words aliases;
    for (const auto& spelling : spellings) {
        if (auto key = lookup_key(spelling); !key.empty() && !has_word(aliases, key)) aliases.push_back(key);
    }
    return aliases;
}

std::string lookup_key(const std::string& host) {
    const std::string address = contains(host, ":") ? os::canonical_address(host) : "";
    return address.empty() ? host : address;
}

}  // namespace iapssh::resolve
