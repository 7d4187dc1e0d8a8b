// From the claims about one host to its Target.
#include <algorithm>

#include "iapssh/base/format.hpp"
#include "iapssh/base/quoting.hpp"
#include "iapssh/openssh/intent.hpp"
#include "resolve/place.hpp"

namespace iapssh::resolve {
namespace {

void require_readable(const Claims& claims) {
    for (const Part part : {Part::direct, Part::vm, Part::project, Part::zone}) {
        const Claim* claim = claims.winner(part);
        if (claim != nullptr && part == Part::project && claim->problem.empty() && claim->value.empty()) {
            throw Error("its variable " + claim->key + " is empty, as after '-e " + claim->key +
                            "=' with a shell variable that is not set",
                        "Give it a project id, or remove it");
        }
        if (claim == nullptr || claim->problem.empty()) continue;
        throw Error(
            "in the inventory, " + claim->problem,
            "Set ansible_gcloud_project and ansible_gcloud_zone to plain text, give the run a vault password "
            "file, put --project={{ project }} --zone={{ zone }} in the variable ansible_ssh_common_args, or run "
            "'iapssh init --plugin'");
    }
}

// The claims that do not bear on this call.
void drop_idle_claims(Claims& claims, bool in_a_run) {
    const bool is_plugins = claims.is_from(Part::zone, Source::gcloud_variable) &&
                            std::any_of(claims.all.begin(), claims.all.end(), [](const Claim& claim) {
                                return claim.part == Part::project && claim.source == Source::gcloud_section;
                            });
    // The zone under [gcloud] is for a name that has none, and not for an address or a VM that was listed.
    const bool has_name = !claims.vm().name.empty() && !claims.is_from(Part::vm, Source::instance_list);
    std::erase_if(claims.all, [&](const Claim& claim) {
        const gcloud::FlagRule* rule = claim.part == Part::identity ? gcloud::find_rule(claim.key) : nullptr;
        const bool is_passed = claim.part == Part::user || claim.part == Part::port || claim.part == Part::key;
        const bool is_display =
            rule != nullptr && (rule->reach == gcloud::Reach::display || rule->reach == gcloud::Reach::implied);
        // Ansible passes user, port and key itself. To google.cloud.iap, "project" means nothing.
        return (claim.source != Source::call && ((in_a_run && is_passed) || is_display)) ||
               (is_plugins && claim.part == Part::project && claim.source == Source::variable) ||
               (!has_name && claim.part == Part::zone && claim.source == Source::gcloud_section);
    });
}

openssh::LongOptions flags_of(const Claims& claims) {
    openssh::LongOptions flags = claims.identity();
    // gcloud may charge its quota to it.
    if (claims.is_from(Part::project, Source::call)) flags.push_back({"project", claims.value(Part::project)});
    return flags;
}

void complete_from_list(Host& host, Instances& instances, Deadline& deadline) {
    Claims& claims = host.claims;
    const gce::Vm vm = claims.vm();
    const std::string usual_zone = instances.config().get("compute/zone");
    const bool may_be_usual =
        !vm.name.empty() && claims.winner(Part::zone) == nullptr && host.vault.empty() && gce::is_zone(usual_zone);
    std::optional<Instances::Listed> listed;
    try {
        listed = may_be_usual ? instances.listed_if_allowed({vm.project, usual_zone, vm.name}, deadline)
                              : instances.listed(vm.project, claims.value(Part::vm), false, deadline);
    } catch (const Error& error) {
        if (error.failure().suspected != Fault::api_denied) throw;
        throw Error(error.cause(), "Grant it, or name the VM and its zone in the inventory", error.fault());
    }
    if (!listed) return claims.state(Part::zone, Source::gcloud_default, usual_zone);

    std::vector<Host>& found = listed->hosts;
    std::erase_if(found, [&](const Host& other) { return !vm.zone.empty() && other.claims.vm().zone != vm.zone; });
    if (found.empty()) {
        listed->require_whole();
        // A name without dots that no VM has is far more often a typo than a host outside IAP.
        throw Error(sformat("no VM in {}{} has this name or address", vm.project, vm.zone.empty() ? "" : "/" + vm.zone),
                    vm.name.empty() ? "Check it with 'iapssh ls', or list an ordinary host in 'direct'"
                                    : "Check it with 'iapssh ls'",
                    Fault::vm_missing);
    }
    if (found.size() > 1) {
        Words labels;
        for (const auto& other : found) labels.push_back(other.claims.vm().label());
        throw ambiguous(labels);
    }
    if (vm.name.empty()) claims.drop({Part::vm});
    if (vm.zone.empty()) claims.drop({Part::zone});
    const gce::Vm only = found.front().claims.vm();
    claims.state({.zone = vm.zone.empty() ? only.zone : "", .name = vm.name.empty() ? only.name : ""},
                 Source::instance_list);
}

openssh::Call complete_call(Target& target, const ansible::Config& config) {
    using openssh::keyword;
    const Claims& claims = target.host.claims;
    openssh::Call call = target.question.call;
    if (const auto* checking = openssh::find_option(target.flags, "strict-host-key-checking")) {
        call.options.insert(call.options.begin(),
                            keyword("StrictHostKeyChecking", shell_quote(checking->value.value_or(""))));
        // However it was said, it is then the same login.
        std::erase_if(target.flags, [](const auto& flag) { return flag.name == "strict-host-key-checking"; });
    }
    const auto missing = [&](Part part) { return claims.is_from(part, Source::call) ? "" : claims.value(part); };
    if (const auto user = missing(Part::user); !user.empty()) {
        call.options.push_back(keyword("User", shell_quote(user)));
    }
    if (const auto port = missing(Part::port); !port.empty()) {
        call.options.push_back(keyword("Port", shell_quote(port)));
    }
    for (const auto& file : {missing(Part::key), missing(Part::extra_key)}) {
        if (file.empty()) continue;
        call.options.push_back(
            keyword("IdentityFile", ssh_config_path(os::expand_path(file, config.folder, config.environment))));
    }
    // An iapssh that this call starts may not see the same sources.
    std::erase_if(call.long_options, [](const auto& flag) { return gcloud::find_rule(flag.name) != nullptr; });
    call.long_options.insert(call.long_options.end(), target.flags.begin(), target.flags.end());
    return call;
}

}  // namespace

Error ambiguous(const Words& candidates) {
    return {"it could be " + join_some(candidates, 8),
            "Write it, or set its ansible_host, as NAME.ZONE.PROJECT, or give --project and --zone"};
}

bool zone_is_final(const Claims& claims) {
    return claims.vm().in_group() || claims.is_from(Part::zone, Source::call) ||
           claims.is_from(Part::zone, Source::qualified_name);
}

std::string moved_note(const Catalog& catalog, const std::string& host, const gce::Vm& vm) {
    return catalog.note({"moved", host, vm.path()});
}

void move_to(Target& target, const std::string& zone) {
    target.host.claims.drop({Part::zone});
    target.host.claims.state(Part::zone, Source::moved, zone, "instance list");
    target.vm.zone = zone;
}

openssh::LongOptions Resolver::common_flags(const Question& question) const {
    Claims claims = rules_.claims;
    claims.add(question.claims());
    return flags_of(claims);
}

Target Resolver::settle(const Question& question, Host host, Deadline& deadline, bool listed) {
    const ansible::Inventory& inventory = catalog_.inventory();
    Target target{question, std::move(host)};
    // With the plugin, the patterns are for what Ansible dials.
    target.direct = inventory.told ? target.host.claims.is_direct() : rules_.is_direct(target.host);
    if (target.direct) return target;

    Claims& claims = target.host.claims;
    claims.add(rules_.claims);
    claims.add(question.claims());
    drop_idle_claims(claims, inventory.run.has_value());
    check_group(claims);
    if (claims.vm().in_group()) claims.drop({Part::zone});
    require_readable(claims);
    target.flags = flags_of(claims);
    target.call = complete_call(target, inventory.config);
    Instances& lists = instances(target.flags);

    const Claim* project = claims.winner(Part::project);
    if (project == nullptr || (project->source > Source::variable && !inventory.told)) {
        require_whole_inventory(catalog_);
    }
    if (project == nullptr) guess_project(target, listed, catalog_, lists, rules_, deadline);
    note_guess(target, inventory, rules_);  // a refusal needs no list
    if (claims.vm().name.empty() || claims.vm().zone.empty()) {
        complete_from_list(target.host, lists, deadline);
        note_guess(target, inventory, rules_);
    }
    target.vm = claims.vm();
    const auto moved_to =
        zone_is_final(claims) ? "" : catalog_.cache().get(moved_note(catalog_, target.host.name, target.vm));
    if (gce::is_zone(moved_to)) {
        move_to(target, moved_to);
        note_guess(target, inventory, rules_);
    }
    return target;
}

}  // namespace iapssh::resolve
