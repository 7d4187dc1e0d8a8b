#include "iapssh/resolve/selection.hpp"
#include "iapssh/openssh/intent.hpp"

#include <algorithm>
#include <set>

#include "iapssh/base/log.hpp"
#include "iapssh/resolve/patterns.hpp"

namespace iapssh::resolve {
namespace {

using Term = Patterns::Term;

class Selection {
public:
    Selection(Resolver& resolver, const openssh::LongOptions& flags, PlainWord meaning, Deadline& deadline)
        : resolver_(resolver), flags_(flags), meaning_(meaning), deadline_(deadline) {}

    std::vector<Selected> of(const Words& words) {
        const Patterns patterns(words);
        std::vector<Host> candidates = candidates_for(patterns.wanted());
        for (Host& host : candidates) {
            if (patterns.need_instances() && host.id.empty()) add_labels(host, settled(host, {}));
        }
        for (const Term& term : patterns.wanted()) {
            const auto is_for_it = [&](const Host& host) {
                return term.is_plain() && meaning_ == PlainWord::one_host ? has_word(host.groups, term.text)
                                                                          : term.takes(host);
            };
            if (term.is_plain() && std::none_of(candidates.begin(), candidates.end(), is_for_it)) {
                Selected one = looked_up(term);
                if (patterns.need_instances()) add_labels(one.target.host, one);
                if (patterns.allow(one.target.host)) choose(std::move(one), term);
            }
            for (const Host& host : candidates) {
                if (is_for_it(host) && patterns.allow(host)) choose(settled(host, term), term);
            }
        }
        if (chosen_.empty()) throw nothing_matches(words);
        std::vector<Selected> sorted;
        sorted.reserve(chosen_.size());
        for (auto& entry : chosen_) sorted.push_back(std::move(entry.second));
        return sorted;
    }

private:
    static openssh::Call call_for(const std::string& word, const Term& term) {
        openssh::Call call{.operands = {word}};
        if (!term.user.empty()) call.options.push_back({'l', term.user});
        return call;
    }

    // A list that cannot be had is an error: "!env=prod" must not come to exclude nothing.
    void add_labels(Host& host, const Selected& one) {
        const Target& target = one.target;
        if (one.failure) return log::warn("the labels of " + host.name + " are unknown: " + one.failure->cause());
        if (target.direct || target.vm.in_group()) return;
        const auto listed =
            resolver_.instances(target.flags).listed(target.vm.project, target.vm.name, true, deadline_);
        const Host* entry = listed.find(target.vm);
        if (entry == nullptr) return listed.require_whole();
        host.labels = entry->labels;
        host.id = entry->id;
    }

    void choose(Selected one, const Term& term) {
        const Target& target = one.target;
        Words key = {target.host.name, target.vm.path(), first_set({term.user, openssh::user_of(target.call)})};
        chosen_.emplace(std::move(key), std::move(one));
    }

    // A host that is named by itself may be found even though these cannot be had.
    std::vector<Host> hosts_if_any(bool fresh) {
        try {
            return hosts_to_choose(resolver_, flags_, fresh, deadline_);
        } catch (const Error& error) {
            log::info(error.what());
            return {};
        }
    }

    // The hosts to match the terms against; none if each is to be looked up by itself.
    std::vector<Host> candidates_for(const std::vector<Term>& terms) {
        const auto all_hosts = [&] { return hosts_to_choose(resolver_, flags_, true, deadline_); };
        if (!std::all_of(terms.begin(), terms.end(), std::mem_fn(&Term::is_plain))) return all_hosts();
        if (meaning_ == PlainWord::any_host) return hosts_if_any(true);
        const auto names_vm = [](const Term& term) { return gce::parse_qualified(term.text).has_value(); };
        if (std::all_of(terms.begin(), terms.end(), names_vm)) return {};
        for (const auto& host : hosts_if_any(false)) {
            const auto is_its_group = [&](const Term& term) { return has_word(host.groups, term.text); };
            if (std::any_of(terms.begin(), terms.end(), is_its_group)) return all_hosts();
        }
        return {};
    }

    Selected settled(const Host& host, const Term& term) {
        try {
            return {resolver_.resolve(call_for(host.name, term), host, deadline_)};
        } catch (const Error& error) {
            return {{.host = host}, error};
        }
    }

    Selected looked_up(const Term& term) {
        require_host(term.text);
        try {
            return {resolver_.resolve(call_for(term.text, term), deadline_), std::nullopt, term.text};
        } catch (const Error& error) {
            return {{.host = {term.text}}, error.about(term.text), term.text};
        }
    }

    [[nodiscard]] Error nothing_matches(const Words& patterns) const {
        const std::string unread = resolver_.catalog().summary().value_or(Summary{}).unread;
        if (patterns.empty() || !unread.empty()) {
            return {first_set({unread, "there are no hosts"}), "See what 'ansible-inventory --list' says"};
        }
        return {"no host matches " + join(patterns, " or "),
                first_set({resolver_.suggestion(patterns.front()), "'iapssh ls' lists them all"}), Fault::vm_missing};
    }

    Resolver& resolver_;
    const openssh::LongOptions& flags_;
    PlainWord meaning_;
    Deadline& deadline_;
    std::map<Words, Selected> chosen_;
};

// The VMs of the project that a host without one would be in.
std::vector<Host> project_hosts(Resolver& resolver, Deadline& deadline) {
    Instances& instances = resolver.instances(resolver.common_flags(resolver.flags()));
    const Stated project = resolver.common_project();
    Instances::Listed listed = instances.listed(project.value, "", true, deadline);
    if (!listed.unreachable.empty()) {
        log::warn("this lacks the VMs of " + listed.unreachable + ", which Google cannot reach");
    }

    return listed.hosts;
}

}  // namespace

std::vector<Host> hosts_to_choose(Resolver& resolver, const openssh::LongOptions& flags, bool fresh,
                                  Deadline& deadline) {
    const Place stated = route_of({.operands = {""}, .long_options = flags}, {}).place;
    const auto is_left_out = [&](const Host& host) {
        return !admits(stated, host) || host.name == "localhost" || host.name == "127.0.0.1";
    };
    std::vector<Host> found = resolver.catalog().all_hosts(fresh);
    std::erase_if(found, is_left_out);
    const auto is_direct = [&](const Host& host) { return resolver.rules().is_direct(host); };
    const bool other_project = !stated.project.value.empty() && std::all_of(found.begin(), found.end(), is_direct);
    if (fresh && (resolver.catalog().inventory().sources.empty() || other_project)) {
        for (Host& host : project_hosts(resolver, deadline)) {
            if (!is_left_out(host)) found.push_back(std::move(host));
        }
    }
    return found;
}

std::vector<Selected> select_hosts(Resolver& resolver, const openssh::LongOptions& flags, const Words& words,
                                   PlainWord meaning, Deadline& deadline) {
    Words projects;
    openssh::LongOptions others;
    for (const auto& flag : flags) {
        flag.name == "project" ? append_new(projects, split(flag.value.value_or(""), ',')) : others.push_back(flag);
    }
    if (projects.size() < 2) return Selection(resolver, flags, meaning, deadline).of(words);

    std::vector<Selected> all;
    std::vector<Selected> missing;
    std::optional<Error> nothing;
    for (const auto& project : projects) {
        openssh::LongOptions own = others;
        own.push_back({"project", project});
        try {
            Resolver for_project = resolver.with_flags(own);
            for (Selected& one : Selection(for_project, own, meaning, deadline).of(words)) {
                if (one.target.direct && project != projects.front()) continue;
                (one.failure && one.failure->fault() == Fault::vm_missing ? missing : all).push_back(std::move(one));
            }
        } catch (const Error& error) {
            if (error.fault() != Fault::vm_missing) throw;
            nothing = error;
        }
    }
    // What one project lacks, another may have.
    for (Selected& one : missing) {
        const auto is_it = [&](const Selected& other) {
            return other.word == one.word || Term{"", one.word}.takes(other.target.host);
        };
        if (one.word.empty() || std::none_of(all.begin(), all.end(), is_it)) all.push_back(std::move(one));
    }
    if (all.empty()) throw Error(*nothing);
    return all;
}

}  // namespace iapssh::resolve
