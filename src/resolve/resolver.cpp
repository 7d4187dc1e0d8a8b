// Which of the inventory's hosts a word means. settle.cpp makes a Target of one.
#include "iapssh/resolve/resolver.hpp"

#include <algorithm>

#include "iapssh/base/format.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/gce/retry.hpp"
#include "iapssh/openssh/intent.hpp"
#include "iapssh/resolve/patterns.hpp"
#include "resolve/place.hpp"

namespace iapssh::resolve {
namespace {

using Again = Catalog::Again;

Claims own_claims(const std::string& word) {
    return claims_of_word(word, Source::qualified_name, Source::ansible_host);
}

// Then the inventory only says whether the host is behind IAP at all, and how to log in.
bool is_named_in_full(const std::string& word, const Claims& stated) {
    const gce::Vm own = own_claims(word).vm();
    return !own.project.empty() ||
           (!own.name.empty() && !stated.value(Part::zone).empty() && !stated.value(Part::project).empty());
}

bool is_same_place(const Target& one, const Target& other) {
    return one.direct == other.direct && one.vm == other.vm;
}

std::string label_of(const Target& target) {
    return target.direct ? "the direct host " + target.host.name : target.vm.label();
}

Words words_of(const openssh::LongOptions& flags) {
    Words words;
    for (const auto& flag : flags) words.push_back(flag.word());
    return words;
}

}  // namespace

bool admits(const Claims& stated, const Host& host) {
    const auto agrees = [&](Part part) {
        const std::string flag = stated.value(part);
        const std::string own = host.claims.value(part);
        return flag.empty() || own.empty() || flag == own;
    };
    return host.claims.is_direct() || (agrees(Part::zone) && agrees(Part::project));
}

Instances& Resolver::instances(const openssh::LongOptions& flags) {
    return instances_.try_emplace(words_of(flags), catalog_, cloud_for_(flags)).first->second;
}

Target Resolver::resolve(const Question& question, Deadline& deadline) try {
    if (matches(rules_.direct, question.word)) return {question, {question.word}, true};
    Question rendered = question;
    if (question.problem || question.has_templates()) {
        std::vector<Host> entries = entries_for(question.word, question.claims(), Again::if_missing);
        if (entries.size() == 1 && entries[0].claims.is_direct()) return {question, entries[0], true};
        if (question.problem) throw Error(*question.problem);
        if (entries.empty()) entries = {unlisted(question.word, false)};
        rendered = render_templates(question, entries);
    }
    require_host(rendered.word);
    Target target = gce::retried(deadline, [&] {
        for (auto& entry : instances_) entry.second.forget_failures();
        return find(rendered, Again::if_missing, deadline);
    });
    deadline.restart();
    return target;
} catch (const Error& error) {
    throw error.fault() == Fault::usage ? error : error.about(question.word);
}

std::vector<Host> Resolver::entries_for(const std::string& word, const Claims& stated, Again again) {
    if (gce::parse_qualified(word) && !catalog_.inventory().told) return {};
    std::vector<Host> entries;
    if (!is_named_in_full(word, stated)) {
        entries = catalog_.hosts_for(word, again);
    } else if (const auto unreadable = catalog_.note({"unreadable"}); !catalog_.cache().has(unreadable)) {
        try {
            entries = catalog_.hosts_for(word, Again::never);
        } catch (const Error& error) {
            // Flags are the way around an inventory that cannot be read.
            log::info(std::string("going by the flags alone: ") + error.what());
            catalog_.cache().try_put(unreadable, "");
        }
    }
    std::erase_if(entries, [&](const Host& host) { return !admits(stated, host); });
    return entries;
}

// It has what holds for any host, but for a place or a user: a play that adds a host may give it others.
Host Resolver::unlisted(const std::string& word, bool named_in_full) {
    Host host{word};
    const bool is_read = !gce::parse_qualified(word) && !catalog_.inventory().told &&
                         !(named_in_full && catalog_.cache().has(catalog_.note({"unreadable"})));
    if (is_read) host.claims = catalog_.summary().value_or(Summary{}).any_host.claims;
    return host;
}

// An id is one VM's in whichever project, so every project that is known of can be searched. The inventory then says
// how to log in there.
Target Resolver::find_by_id(const Question& question, Deadline& deadline) {
    Instances& lists = instances(common_flags(question));
    Words projects = question.claims().values(Part::project);
    if (projects.empty()) {
        projects = catalog_.summary().value_or(Summary{}).projects;
        append_new(projects, rules_.claims.values(Part::project));
    }
    if (const auto usual = lists.config().get("core/project");
        projects.empty() && rules_.guess && gce::is_project(usual)) {
        projects = {usual};
    }
    std::optional<Error> failure;
    for (const auto& project : projects) {
        std::vector<Host> found;
        try {
            // Afresh: a name that a kept list gives it may have passed to another VM.
            const Instances::Listed listed = lists.listed(project, question.word, true, deadline);
            if (listed.hosts.empty()) listed.require_whole();
            found = listed.hosts;
        } catch (const Error& error) {
            failure = error;
        }
        if (found.empty()) continue;
        const gce::Vm vm = found.front().claims.vm();
        Question named = question;
        named.word = vm.name;
        named.flags.insert(named.flags.end(), {{"project", vm.project}, {"zone", vm.zone}});
        return find(named, Again::never, deadline);
    }
    throw failure.value_or(Error("no VM in " + first_set({join(projects, " or "), "a known project"}) + " has this id",
                                 "Give --project=PROJECT or --env", Fault::vm_missing));
}

Target Resolver::find(const Question& question, Again again, Deadline& deadline) {
    const std::string& word = question.word;
    if (matches(rules_.direct, word)) return {question, {word}, true};
    const Claims stated = question.claims();
    const Claims own = own_claims(word);
    if (!admits(stated, {word, own})) {
        throw Error("the name disagrees with --zone or --project", "Correct one of them", Fault::usage).about(word);
    }
    const bool named_in_full = is_named_in_full(word, stated);

    std::vector<Target> found;
    for (Host entry : entries_for(word, stated, again)) {
        if (named_in_full && !entry.claims.is_direct() && !entry.claims.is_from(Part::vm, Source::gcloud_host)) {
            if (entry.claims.vm().name != own.vm().name) continue;
            entry.claims.drop({Part::vm, Part::zone, Part::project});
            entry.claims.add(own);
        }
        Target target = settle(question, entry, deadline);
        const auto same =
            std::find_if(found.begin(), found.end(), [&](auto& one) { return is_same_place(one, target); });
        if (same == found.end()) {
            found.push_back(std::move(target));
        } else if (same->flags != target.flags) {
            throw Error("it could be several hosts, which differ in gcloud's account or configuration",
                        "Give them different values of ansible_host, or run 'iapssh init --plugin'");
        } else if (entry.name == word) {
            *same = std::move(target);  // its user and port are the ones meant
        }
    }
    if (found.size() > 1) {
        Words labels;
        for (const auto& target : found) labels.push_back(label_of(target));
        throw ambiguous(labels);
    }
    if (!found.empty()) {
        if (!named_in_full) refuse_edited(found.front(), deadline);
        return found.front();
    }
    if (is_instance_id(word)) return find_by_id(question, deadline);
    try {
        Host host = unlisted(word, named_in_full);
        host.claims.drop({Part::vm, Part::zone, Part::project, Part::group, Part::region, Part::network, Part::user,
                          Part::port, Part::key, Part::direct});
        host.claims.add(own);
        return settle(question, host, deadline, false);
    } catch (const Error& error) {
        const bool may_be_a_typo = error.fault() == Fault::vm_missing || error.fault() == Fault::other;
        throw may_be_a_typo ? error.hinting(suggestion(word)) : error;
    }
}

// Nothing shows whether Ansible has read the files again. So both readings must agree, or the earlier VM be gone.
void Resolver::refuse_edited(const Target& target, Deadline& deadline) {
    for (const Host& host : catalog_.earlier_hosts()) {
        if (!admits(target.question.claims(), host)) continue;
        Target earlier;
        try {
            earlier = settle(target.question, host, deadline);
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
            "Start the run again, or run 'iapssh init --plugin'");
    }
}

std::optional<Target> Resolver::follow_move(const Target& gone, Deadline& deadline) try {
    if (zone_is_final(gone.host.claims)) return std::nullopt;
    const gce::Vm& old = gone.vm;
    const Instances::Listed listed = instances(gone.flags).listed(old.project, old.name, true, deadline);
    listed.require_whole();
    if (listed.hosts.size() != 1 || listed.find(old) != nullptr) return std::nullopt;
    const gce::Vm now = listed.hosts.front().claims.vm();

    const Target target = find(gone.question, Again::always, deadline);
    deadline.restart();
    if (target.direct || target.vm.name != old.name || target.vm.project != old.project) return std::nullopt;
    if (target.vm == now) return target;
    // A namesake that the inventory has as another host is another machine.
    for (const Host& other : catalog_.namesakes_of(old.name)) {
        const gce::Vm its = other.claims.vm();
        const bool may_be_it =
            (its.zone.empty() || its.zone == now.zone) && (its.project.empty() || its.project == now.project);
        if (other.name != target.host.name && !other.claims.is_direct() && may_be_it) return std::nullopt;
    }
    Target moved = target;
    move_to(moved, now.zone);
    return moved;
} catch (const Error& error) {
    if (error.fault() == Fault::unseen_hosts) {
        throw error.about(gone.vm.label() + " does not exist, and may have moved");
    }
    log::info(std::string("cannot tell whether the VM has moved: ") + error.what());
    return std::nullopt;
}

void Resolver::at_vm(const Target& target, Deadline& deadline, const std::function<void(const Target&)>& work) {
    const auto attempt = [&](const Target& at) {
        log::debug(at.question.word + " is " + at.vm.label());
        try {
            work(at);
        } catch (const Error& error) {
            throw error.about(at.vm.label());
        }
    };
    try {
        attempt(target);
    } catch (const Error& error) {
        if (error.fault() != Fault::vm_missing) throw;
        auto moved = follow_move(target, deadline);
        if (!moved) throw error.hinting(suggestion(target.question.word));
        if (moved->host.claims.is_from(Part::zone, Source::moved)) {
            note_guess(*moved, catalog_.inventory(), rules_);
            catalog_.cache().try_put(moved_note(catalog_, moved->host.name, target.vm), moved->vm.zone);
        }
        if (moved->guess != target.guess && !openssh::has_letter(target.call, "q")) moved->announce_guess();
        attempt(*moved);
    }
}

std::string Resolver::suggestion(const std::string& word) const {
    const Words known = catalog_.known_names();
    const Words near = has_word(known, word) ? Words{} : nearest(word, known);
    return near.empty() ? "" : "Did you mean " + join(near, " or ") + "?";
}

}  // namespace iapssh::resolve
