// Which of the inventory's hosts a word means. targets.cpp makes a Target of one.

#include "iapssh/resolve/resolver.hpp"

#include <algorithm>

#include "iapssh/base/format.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/gce/retry.hpp"
#include "iapssh/openssh/intent.hpp"
#include "iapssh/openssh/remote.hpp"
#include "iapssh/os/sockets.hpp"
#include "iapssh/resolve/patterns.hpp"
#include "resolve/refusals.hpp"

namespace iapssh::resolve {
namespace {

using Again = Catalog::Again;

// As on gcloud's command line. The inventory then only says whether the host is behind IAP at all, and how to log in.
bool is_named_by_flags(const std::string& word, const Place& flags) {
    return gce::is_instance_name(word) && gce::is_zone(flags.zone.value) && gce::is_project(flags.project.value);
}

bool is_same_place(const Target& one, const Target& other) {
    return one.direct == other.direct && one.vm == other.vm;
}

std::string label_of(const Target& target) {
    return target.direct ? "the direct host " + target.host.name : target.vm.label();
}

Target the_only(std::vector<Target> found, const std::string& word) {
    Words labels;
    for (const auto& target : found) append_new(labels, {label_of(target)});
    const auto is_elsewhere = [&](const Target& other) { return !is_same_place(other, found.front()); };
    if (std::any_of(found.begin(), found.end(), is_elsewhere)) throw ambiguous(labels);
    if (std::any_of(found.begin(), found.end(), [&](auto& other) { return other.flags != found.front().flags; })) {
        throw Error("it could be several hosts, which differ in gcloud's account or configuration",
                    "Give them different values of ansible_host, or run 'iapssh init' for the plugin");
    }
    // That one's user and port are the ones meant.
    const auto named = std::find_if(found.begin(), found.end(), [&](auto& one) { return one.host.name == word; });
    return std::move(named == found.end() ? found.front() : *named);
}

}  // namespace

bool admits(const Place& flags, const Host& host) {
    const gce::Vm own = host.vm();
    const auto agrees = [](const Stated& flag, const std::string& value) {
        return flag.value.empty() || !flag.problem.empty() || value.empty() || flag.value == value;
    };
    return host.is_direct() || (agrees(flags.zone, own.zone) && agrees(flags.project, own.project));
}

void require_host(const std::string& host) {
    if (made_of(host, "._-:/") && !host.starts_with('-') && host.size() <= 1024) return;
    throw Error("'" + host + "' is not a host", "Give a VM's name or address, an inventory host or NAME.ZONE.PROJECT",
                Fault::usage);
}

Instances& Resolver::instances(const openssh::LongOptions& flags) {
    Words words;
    for (const auto& flag : flags) words.push_back(flag.word());
    return instances_.try_emplace(words, catalog_, cloud_for_(flags)).first->second;
}

openssh::Call call_to(const std::string& host, const std::string& user) {
    return {.options = user.empty() ? openssh::Options{} : openssh::Options{{'l', user}}, .operands = {host}};
}

openssh::Call call_to(const std::string& destination) {
    const openssh::Remote remote = openssh::parse_destination(destination);
    return call_to(remote.host, remote.user);
}

Target Resolver::resolve(const openssh::Call& call, Deadline& deadline) try {
    require_host(openssh::host_of(call));
    Target target = gce::retried(deadline, [&] {
        for (auto& entry : instances_) entry.second.forget_failures();
        return find(call, Again::if_missing, deadline);
    });
    deadline.restart();
    return target;
} catch (const Error& error) {
    throw error.fault() == Fault::usage ? error : error.about(openssh::host_of(call));
}

std::vector<Host> Resolver::entries_for(const std::string& word, const Place& flags, Again again) {
    if (catalog_.inventory().plugin_vars) return catalog_.hosts_for(word);
    if (gce::parse_qualified(word)) return {};
    std::vector<Host> entries;
    const std::string unreadable = catalog_.note({"unreadable"});
    if (!is_named_by_flags(word, flags) && !os::is_loopback(word)) {
        entries = catalog_.hosts_for(word, again);
        if (!flags.project.is_there() && catalog_.ask_for_vault(entries)) entries = catalog_.hosts_for(word, again);
    } else if (!catalog_.cache().has(unreadable)) {
        try {
            entries = catalog_.hosts_for(word, Again::never);
        } catch (const Error& error) {
            // Flags are the way around an inventory that cannot be read.
            log::info(std::string("going by the flags alone: ") + error.what());
            catalog_.cache().try_put(unreadable, "");
        }
        std::erase_if(entries, [&](const Host& host) {
            return is_named_by_flags(word, flags) && !host.is_direct() && host.vm().name != word &&
                   host.dialled.origin != "ansible_gcloud_host";
        });
    }
    // Flags choose among several hosts. Where they fit none, each replaces its own part.
    const auto fits = [&](const Host& host) { return admits(flags, host); };
    if (std::any_of(entries.begin(), entries.end(), fits)) std::erase_if(entries, std::not_fn(fits));
    return entries;
}

// It has what holds for any host, but for a zone or a user: a play that adds a host may give it others.
Host Resolver::unlisted(const std::string& word, const Place& flags) {
    Host host{.name = word, .is_listed = false};
    const bool can_do_without = is_named_by_flags(word, flags) || os::is_loopback(word);
    if (gce::parse_qualified(word) || (can_do_without && catalog_.cache().has(catalog_.note({"unreadable"})))) {
        return host;
    }
    const Host any = catalog_.summary().value_or(Summary{}).any_host;
    const bool has_templates =
        std::any_of(flags_.begin(), flags_.end(), [](const auto& flag) { return flag.is_template(); });
    host.arguments = any.arguments;
    host.arguments.place = {.zone = has_templates ? any.arguments.place.zone : Stated{},
                            .project = any.arguments.place.project};
    host.own.project = any.own.project;
    host.project = any.project;
    host.project_is_everyones = any.project_is_everyones;
    host.signs = any.signs;
    host.vault = any.vault;
    host.unread = any.unread;
    host.login = {.extra_key = any.login.extra_key, .ssh_config = any.login.ssh_config, .identity = any.login.identity};
    return host;
}

// A HostName or a ProxyCommand may lead to another of the inventory's hosts, which then has its say too.
std::vector<Host> Resolver::others_for(const std::string& word, const Request& request,
                                       const std::vector<Host>& entries) {
    const Stated other = first_of({request.call.place.vm, request.ssh_config.place.vm});
    const auto is_it = [&](const Host& host) { return host.is_direct() || host.name == other.value; };
    if (!other.is_there() || !other.problem.empty() || other.value == word || catalog_.inventory().plugin_vars ||
        os::is_loopback(other.value) || std::any_of(entries.begin(), entries.end(), is_it)) {
        return {};
    }
    const bool may_be_delegated = request.view == View::inventory && other.origin == "ProxyCommand";
    const auto in_full = gce::parse_qualified(word);
    if (in_full && (!may_be_delegated || in_full->name == other.value)) return {};
    std::vector<Host> others = entries_for(other.value, request.call.place, Again::never);
    // In a delegated task, Ansible renders {{ inventory_hostname }} as the host that delegates.
    const auto says_so = [&](const Host& host) {
        return host.vm().name == other.value || host.arguments.place.vm.value == other.value;
    };
    const auto may_be_word = [](const Host& host) { return !host.dialled.problem.empty(); };
    if (may_be_delegated && !others.empty() && std::none_of(entries.begin(), entries.end(), says_so) &&
        std::none_of(others.begin(), others.end(), may_be_word)) {
        throw Error(
            sformat("its ProxyCommand leads to the inventory's host {}, as in a task that is delegated from there",
                    others.front().name),
            "Write %h for the VM, or run 'iapssh init' for the plugin");
    }
    return in_full ? std::vector<Host>{} : others;
}

Target Resolver::find(const openssh::Call& call, Again again, Deadline& deadline) {
    const std::string word = openssh::host_of(call);
    if (matches(rules_.direct, word)) return {.word = word, .host = {word}, .direct = true};
    const Place flags = route_for(call).place;
    const std::vector<Host> entries = entries_for(word, flags, again);
    const std::vector<Host> earlier = catalog_.earlier_hosts();

    std::vector<Target> found;
    for (const Host& entry : entries.empty() ? std::vector{unlisted(word, flags)} : entries) {
        const Request request = request_for(call, entry);
        const std::vector<Host> others = others_for(word, request, entries);
        if (entries.empty() && others.empty()) return find_unlisted(call, entry, request, deadline);
        if (!entries.empty()) found.push_back(resolve(call, entry, request, deadline));
        for (const Host& other : others) found.push_back(resolve(call, other, request, deadline));
    }
    Target target = the_only(std::move(found), word);
    refuse_edited(target, earlier, deadline);
    // By hand, an address means the VM that has it now, and not the one that had it when the inventory was read.
    if (!catalog_.inventory().run && !target.direct && !target.check_address &&
        has_word(target.host.addresses, Host::lookup_key(word)) && target.place.vm.origin == target.host.link.origin) {
        target.check_address = instances(target.flags).address_check(Host::lookup_key(word));
    }
    return target;
}

Target Resolver::find_unlisted(const openssh::Call& call, const Host& host, const Request& request,
                               Deadline& deadline) {
    if (is_instance_id(host.name)) return find_by_id(call, deadline);
    try {
        return resolve(call, host, request, deadline);
    } catch (const Error& error) {
        const bool may_be_a_typo = error.fault() == Fault::vm_missing || error.fault() == Fault::other;
        throw may_be_a_typo ? error.hinting(suggestion(host.name)) : error;
    }
}

// An id is one VM's in whichever project, so every project that is known of can be searched. The inventory then says
// how to log in there.
Target Resolver::find_by_id(const openssh::Call& call, Deadline& deadline) {
    const openssh::LongOptions flags = common_flags(flags_);
    Words projects = split_list(route_for(call).place.project.value, " ");
    if (projects.empty()) {
        projects = catalog_.summary().value_or(Summary{}).projects;
        const Everyone everyone = everyone_for(flags);
        for (const Stated& one : {everyone.project, everyone.gcloud_project, everyone.default_project}) {
            if (gce::is_project(one.value)) append_new(projects, {one.value});
        }
    }
    std::optional<Error> failure;
    for (const auto& project : projects) {
        std::vector<Host> found;
        try {
            // Afresh: a name that a kept list gives it may have passed to another VM.
            const Instances::Listed listed = instances(flags).listed(project, openssh::host_of(call), true, deadline);
            if (listed.hosts.empty()) listed.require_whole();
            found = listed.hosts;
        } catch (const Error& error) {
            failure = error;
        }
        if (found.empty()) continue;
        const gce::Vm vm = found.front().vm();
        std::vector<Host> entries = entries_for(vm.name, place_of(vm, "its id"), Again::never);
        std::erase_if(entries, [&](const Host& host) { return host.is_direct() || host.vm().name != vm.name; });
        Host host{.name = vm.name, .link = found.front().link};
        if (!entries.empty() && admits(place_of(vm, "its id"), entries.front())) host.login = entries.front().login;
        return resolve(call, host, deadline);
    }
    throw failure.value_or(Error("no VM in " + first_set({join(projects, " or "), "a known project"}) + " has this id",
                                 "Give --project=PROJECT or --env", Fault::vm_missing));
}

// Nothing shows whether Ansible has read the files again. So both readings must agree, or the earlier VM be gone.
void Resolver::refuse_edited(const Target& target, const std::vector<Host>& earlier_hosts, Deadline& deadline) {
    const Place flags = route_for(target.asked).place;
    for (const Host& host : earlier_hosts) {
        if (!admits(flags, host)) continue;
        Target earlier;
        try {
            earlier = resolve(target.asked, host, deadline);
        } catch (const Error& error) {
            if (error.fault() == Fault::vm_missing) continue;
            throw;
        }
        if (is_same_place(earlier, target)) continue;
        if (!earlier.direct && !earlier.vm.in_group() && earlier.vm.project == target.vm.project) {
            const std::string gone = catalog_.note({"gone", earlier.vm.path()});
            if (catalog_.cache().has(gone)) continue;
            const auto listed = instances(earlier.flags).listed(earlier.vm.project, earlier.vm.name, true, deadline);
            listed.require_whole();
            if (listed.find(earlier.vm) == nullptr) {
                catalog_.cache().try_put(gone, "");
                continue;
            }
        }
        throw Error(
            sformat("the inventory has changed during the run, from {} to {}, and nothing shows which Ansible means",
                    label_of(earlier), label_of(target)),
            "Start the run again, or run 'iapssh init' for the plugin");
    }
}

// A VM is never followed to another zone. But a kept list or inventory must not give what a fresh one would not.
std::optional<Target> Resolver::find_afresh(const Target& gone, std::string& hint, Deadline& deadline) try {
    const gce::Vm& old = gone.vm;
    if (old.in_group()) return std::nullopt;
    const Instances::Listed listed = instances(gone.flags).listed(old.project, old.name, true, deadline);
    const bool exists = listed.find(old) != nullptr;
    if (!gone.check_address && (exists || (listed.hosts.empty() && !gone.was_listed))) return std::nullopt;
    Words zones;
    for (const Host& namesake : listed.hosts) zones.push_back(namesake.vm().zone);
    if (!zones.empty() && !exists) hint = sformat("{} has a VM of that name in {}.", old.project, join(zones, " and "));
    Target target = find(gone.asked, Again::always, deadline);
    deadline.restart();
    return target.direct || target.vm == old || target.vm.project != old.project ? std::nullopt
                                                                                 : std::optional(std::move(target));
} catch (const Error& error) {
    log::info(std::string("cannot tell where else the VM may be: ") + error.what());
    return std::nullopt;
}

void Resolver::at_vm(const Target& target, Deadline& deadline, const std::function<void(const Target&)>& work) {
    const auto attempt = [&](const Target& at) {
        log::debug(at.word + " is " + at.vm.label());
        try {
            work(at);
        } catch (const Error& error) {
            throw naming_the_play(error, at).about(at.vm.label());
        }
    };
    try {
        attempt(target);
    } catch (const Error& error) {
        if (error.fault() != Fault::vm_missing) throw;
        std::string hint;
        const auto now = find_afresh(target, hint, deadline);
        if (!now) throw error.hinting(first_set({hint, suggestion(target.word)}));
        attempt(*now);
    }
}

std::string Resolver::suggestion(const std::string& word) const {
    const Words known = catalog_.known_names();
    const Words near = has_word(known, word) ? Words{} : nearest(word, known);
    return near.empty() ? "" : "Did you mean " + join(near, " or ") + "?";
}

}  // namespace iapssh::resolve
