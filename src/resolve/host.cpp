#include "iapssh/resolve/host.hpp"

#include <algorithm>

#include "iapssh/base/error.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/gce/vm.hpp"
#include "iapssh/gcloud/proxy_command.hpp"
#include "iapssh/openssh/user_config.hpp"
#include "iapssh/os/sockets.hpp"

namespace iapssh::resolve {
namespace {

// A variable that has a fitting name may hold anything, a secret too.
std::string quoted(const std::string& value) {
    return made_of(value, "-_./ ") && value.size() <= 128 ? "'" + value + "', which is " : "";
}

void take(Claims& claims, Part part, const ansible::Variable& variable, bool (*is_valid)(std::string_view),
          const char* what) {
    if (variable.name.empty()) return;
    const Source source = variable.name.starts_with("ansible_gcloud_") ? Source::gcloud_variable : Source::variable;
    // Compute Engine gives zones as links.
    Claim claim{part, source, after_last(variable.value, '/'), variable.name, variable.problem};
    if (!variable.value.empty() && !is_valid(claim.value)) {
        claim.problem = sformat("{} is {}not {}", variable.name, quoted(variable.value), what);
        claim.value.clear();
    }
    claims.add(claim);
}

// Nothing if no link is a VM's.
Claims claims_of_links(const std::vector<ansible::Variable>& links) {
    Claims claims;
    for (const auto& link : links) {
        const auto vm = contains(link.value, "/") ? gce::parse_qualified(link.value) : std::nullopt;
        std::string problem = link.problem;
        if (vm && !claims.all.empty() && *vm != claims.vm()) {
            problem = "self links name both " + claims.vm().label() + " and " + vm->label();
        }
        if (!problem.empty()) return {{{Part::vm, Source::self_link, "", link.name, problem}}};
        if (vm) claims.state(*vm, Source::self_link, link.name);
    }
    return claims;
}

// As after "-e ansible_host=web-2". Other host names may be aliases in DNS, and an address is known to be another
// VM's only if the inventory has this one's.
bool names_another_vm(const std::string& dialled, const gce::Vm& linked, const Words& addresses) {
    if (const auto vm = gce::parse_qualified(dialled)) {
        return vm->name != linked.name || vm->project != linked.project || (!vm->zone.empty() && *vm != linked);
    }
    if (gce::is_instance_name(dialled)) return dialled != linked.name;
    const auto is_it = [&](const std::string& address) { return lookup_key(address) == lookup_key(dialled); };
    return !os::canonical_address(dialled).empty() && !addresses.empty() &&
           std::none_of(addresses.begin(), addresses.end(), is_it);
}

openssh::LongOptions flags_among(const std::string& ssh_args, const os::Environment& environment) {
    if (!contains(ssh_args, "--") && !contains(ssh_args, "-J") && !contains(lower(ssh_args), "proxy")) return {};
    Words words = gcloud::split_words(ssh_args);
    // What stands for whole options and cannot be rendered would be taken for the host.
    std::erase_if(words, [](const std::string& word) { return word == "None" || word.starts_with("{{"); });
    words.emplace_back("host");
    openssh::Call call;
    try {
        call = openssh::parse(openssh::Tool::ssh, words, gcloud::flag_takes_value);
    } catch (const Error&) {
        return {};  // the call itself will say what is wrong with them
    }
    openssh::LongOptions flags = gcloud::flags_of_proxy_command(call, environment);
    for (const auto& host : openssh::jump_hosts(call)) flags.push_back({gcloud::jump_host, host});
    std::copy_if(call.long_options.begin(), call.long_options.end(), std::back_inserter(flags), [](const auto& flag) {
        const gcloud::FlagRule* rule = gcloud::find_rule(flag.name);
        return rule != nullptr && rule->reach != gcloud::Reach::refused;
    });
    return flags;
}

// Ansible passes these in a run. By hand, and under rsync, they would otherwise be lost.
void take_ssh_args(Claims& claims, const std::string& ssh_args, const os::Environment& environment) {
    const std::string linked = claims.is_from(Part::project, Source::self_link) ? claims.value(Part::project) : "";
    openssh::LongOptions flags;
    try {
        flags = flags_among(ssh_args, environment);
    } catch (const Error& error) {
        claims.add({Part::project, Source::ssh_arguments, "", "", error.cause()});
    }
    for (const auto& flag : flags) {
        claims.state(flag, Source::ssh_arguments);
        Claim& claim = claims.all.back();
        const bool fits = claim.part == Part::project ? gce::is_project(claim.value)
                          : claim.part == Part::zone  ? gce::is_zone(claim.value)
                                                      : claim.part != Part::vm || made_of(claim.value, ".-:");
        if (!fits) {
            claim.problem = "its ssh arguments have " + first_set({claim.value, "an empty " + flag.word()}) +
                            ", which iapssh cannot make a VM of";
        } else if (claim.part == Part::project && !linked.empty() && claim.value != linked) {
            claims.add({Part::vm, Source::ssh_arguments, "", "",
                        "its ssh arguments name the project " + claim.value + ", and its self link another"});
        }
    }
}

// Which VM it is: by its self link, or by what Ansible would dial.
void take_vm(Claims& claims, const ansible::HostVars& variables) {
    const bool by_plugin = !variables.gcloud_host.name.empty();
    const ansible::Variable& renamed = by_plugin ? variables.gcloud_host : variables.ansible_host;
    const Source source = by_plugin ? Source::gcloud_host : Source::ansible_host;
    // Beside an ansible_host, the host's own name is only a label, and may well be some other VM's.
    const std::string word = after_last(renamed.name.empty() ? variables.name : renamed.value, '@');
    Claims dialled = claims_of_word(word, source, source, renamed.name);
    if (!renamed.problem.empty()) dialled = {{{Part::vm, source, "", renamed.name, renamed.problem}}};

    Claims linked = claims_of_links(variables.self_links);
    if (!renamed.name.empty() && !linked.value(Part::vm).empty() &&
        names_another_vm(word, linked.vm(), variables.addresses)) {
        // The link is about the VM that the host was, and so is a variable "zone". Its project still holds.
        claims.drop({Part::zone});
        linked.drop({Part::vm, Part::zone});
        if (dialled.winner(Part::project) != nullptr) linked = {};
    }
    claims.add(linked.winner(Part::vm) != nullptr ? Claims{} : dialled);
    claims.add(linked);
}

}  // namespace

Claims claims_of_word(const std::string& word, Source qualified, Source plain, const std::string& key) {
    Claims claims;
    const auto vm = gce::parse_qualified(word);
    vm ? claims.state(*vm, qualified, key) : claims.state(Part::vm, plain, lookup_key(word), key);
    return claims;
}

Host make_host(const ansible::HostVars& variables, const os::Environment& environment) {
    Claims claims;
    take(claims, Part::zone, variables.zone, gce::is_zone, "a zone");
    take(claims, Part::project, variables.project, gce::is_project, "a project id");
    take(
        claims, Part::direct, variables.direct, [](auto text) { return parse_bool(text).has_value(); },
        "true or false");
    take_vm(claims, variables);
    claims.state(Part::user, Source::variable, variables.user.value, variables.user.name);
    claims.state(Part::port, Source::variable, variables.port.value, variables.port.name);
    claims.state(Part::key, Source::variable, variables.key_file.value, variables.key_file.name);
    claims.state(Part::extra_key, Source::gcloud_variable, variables.gcloud_key_file.value);
    for (const auto& [flag, variable] : variables.gcloud_flags) {
        claims.state(
            openssh::LongOption{flag, variable.problem.empty() ? variable.value : "{{ " + variable.name + " }}"},
            variable.name.starts_with("iapssh_") ? Source::variable : Source::gcloud_variable);
    }
    take_ssh_args(claims, variables.ssh_args, environment);
    for (const auto& project : variables.other_projects) {
        // Project ids start with a letter, and other systems' project numbers do not.
        if (gce::is_project(project) && gce::is_instance_name(project.substr(0, 1))) {
            claims.state(Part::other_project, Source::variable, project);
        }
    }
    if (!variables.vault.empty() && claims.winner(Part::project) == nullptr) {
        claims.add({Part::project, Source::variable, "", "",
                    "project may be hidden in " + variables.vault + ", a vault that iapssh has no password for"});
    }
    return {variables.name, std::move(claims), variables.groups, variables.vault};
}

Words aliases_of(const ansible::HostVars& variables, const Host& host) {
    // Its addresses are those of its self link's VM.
    const bool is_linked = host.claims.is_from(Part::vm, Source::self_link) || variables.self_links.empty();
    Words spellings = is_linked ? variables.addresses : Words{};
    append(spellings, {host.name, after_last(variables.ansible_host.value, '@'), host.claims.value(Part::vm)});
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
