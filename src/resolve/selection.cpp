#include "iapssh/resolve/selection.hpp"

#include <algorithm>
#include <list>

#include "iapssh/base/format.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/gce/retry.hpp"
#include "iapssh/openssh/intent.hpp"
#include "resolve/candidate.hpp"

namespace iapssh::resolve {
namespace {

using Role = Term::Role;

bool is_missing(const Selected& one) {
    return one.failure && one.failure->fault() == Fault::vm_missing;
}

// What the terms choose with one set of flags.
class Selection {
public:
    Selection(Resolver& resolver, const std::vector<Term>& terms, PlainWord plain, Deadline& deadline)
        : resolver_(resolver), plain_(plain), deadline_(deadline) {
        read_hosts(terms);
        for (const Term& term : terms) tests_.push_back({term, meaning_of(term, inventory_, groups_)});
        for (Test& test : tests_) {
            settle_brackets(test.term, [&] { return names_taken_by(test); });
            if (test.term.role != Role::wanted) look_up_if_unknown(test);
            if (test.term.role == Role::excluded && plain_ == PlainWord::one_vm) note_excluded(test);
        }
        for (Test& test : tests_) {
            if (test.term.role != Role::wanted) continue;
            for (Candidate* one : wanted_by(test)) {
                // A word that was not found stays an error, whatever would narrow it.
                const bool is_unknown = !looked_up_.empty() && one == &looked_up_.back() && one->resolved().failure;
                if (is_unknown || passes(*one)) choose(one->resolved_as(test.term.user), test.term);
            }
        }
    }

    // Sorted by name.
    [[nodiscard]] const std::map<Words, Selected>& chosen() const { return chosen_; }

    // The terms that have chosen a VM which is not known to be missing.
    [[nodiscard]] const Words& found_words() const { return found_words_; }

    // Whether that term has matched any group or host, even one that the flags leave out.
    bool has_matched(std::size_t index) {
        Test& test = tests_[index];
        const auto fits = [&](const std::string& group) { return test.term.fits(group); };
        const auto is_named = [&](const Host& host) { return takes_by_name(test.term, test.meaning, host); };
        return test.has_matched || test.meaning == Meaning::all || test.term.text == "localhost" ||
               std::any_of(inventory_.begin(), inventory_.end(), is_named) ||
               std::any_of(groups_.begin(), groups_.end(), fits) || !taken_by(test).empty();
    }

private:
    struct Test {
        Term term;
        Meaning meaning;
        std::optional<gce::Vm> vm{};  // that of a word that is no VM's bare name
        bool has_matched = false;
    };

    void read_inventory() {
        inventory_ = resolver_.catalog().all_hosts(false);
        groups_ = resolver_.catalog().summary().value_or(Summary{}).groups;
    }

    // No candidates are needed where each term is to be looked up by itself.
    void read_hosts(const std::vector<Term>& terms) {
        const auto all = [&](const auto& holds) { return std::all_of(terms.begin(), terms.end(), holds); };
        const auto is_word = [](const Term& term) { return term.role == Role::wanted && term.is_plain(); };
        const bool are_words = all(is_word);
        if (are_words && plain_ != PlainWord::any_host) {
            if (all([](const Term& term) { return gce::parse_qualified(term.text).has_value(); })) return;
            if_possible([&] { read_inventory(); });
            if (all([&](const Term& term) { return meaning_of(term, inventory_, groups_) != Meaning::group; })) return;
        }
        const auto read = [&] {
            for (Host& host : hosts_to_choose(resolver_, resolver_.flags(), true, deadline_)) {
                candidates_.emplace_back(std::move(host), resolver_, deadline_);
            }
            read_inventory();
        };
        are_words&& plain_ == PlainWord::any_host ? if_possible(read) : read();
    }

    // A host that is named by itself may be found even though the others cannot be had.
    static void if_possible(const std::function<void()>& read) {
        try {
            read();
        } catch (const Error& error) {
            log::info(error.what());
        }
    }

    // Nothing if that cannot be told, and then the host has a failure.
    static std::optional<bool> takes(Test& test, Candidate& one) {
        const Term& term = test.term;
        bool fits = takes_by_name(term, test.meaning, one.host());
        if (test.meaning == Meaning::label) {
            const auto labels = one.labels();
            if (!labels) return std::nullopt;
            fits = std::any_of(labels->begin(), labels->end(), [&](auto& label) { return term.fits(label); });
        } else if (test.vm) {
            fits = one.is_at(*test.vm);
        } else if (!fits && (test.meaning == Meaning::names || test.meaning == Meaning::vm)) {
            fits = term.fits(one.vm_name());
        }
        test.has_matched = test.has_matched || fits;
        return fits;
    }

    std::vector<Candidate*> taken_by(Test& test, bool if_unknown = false) {
        std::vector<Candidate*> taken;
        for (Candidate& one : candidates_) {
            if (takes(test, one).value_or(if_unknown)) taken.push_back(&one);
        }
        return taken;
    }

    Words names_taken_by(Test test) {
        Words names;
        for (const Candidate* one : taken_by(test)) names.push_back(one->host().name);
        return names;
    }

    std::vector<Candidate*> wanted_by(Test& test) {
        // One whose labels are unknown is chosen, so that its failure is seen.
        if (!test.term.is_plain() || test.meaning == Meaning::group) return taken_by(test, true);
        test.has_matched = true;
        std::vector<Candidate*> namesakes;
        for (Candidate& one : candidates_) {
            const bool is_it = one.host().name == test.term.text || one.host().vm().name == test.term.text;
            if (is_it && plain_ == PlainWord::any_host) namesakes.push_back(&one);
        }
        if (!namesakes.empty()) return namesakes;
        Candidate& found = looked_up_.emplace_back(test.term, resolver_, deadline_);
        if (!is_instance_id(test.term.text) || found.resolved().failure) return {&found};
        test.vm = found.resolved().target.vm;
        namesakes = taken_by(test);
        return namesakes.empty() ? std::vector{&found} : namesakes;
    }

    // An address, an id or a name in full means the VM that a call to it would reach.
    void look_up_if_unknown(Test& test) {
        if (test.meaning != Meaning::vm || gce::is_instance_name(test.term.text)) return;
        Candidate found(test.term, resolver_, deadline_);
        if (!found.resolved().failure && !found.resolved().target.direct) test.vm = found.resolved().target.vm;
    }

    bool passes(Candidate& one) {
        return std::all_of(tests_.begin(), tests_.end(), [&](Test& test) {
            const bool must_fit = test.term.role == Role::required;
            return test.term.role == Role::wanted || takes(test, one).value_or(must_fit) == must_fit;
        });
    }

    void choose(Selected one, const Term& term) {
        if (plain_ == PlainWord::one_vm && !one.failure && !one.target.direct) {
            refuse_if_excluded(one.target);
            if (!one.word.empty() && tests_.size() > 1) fail_if_missing(one);
        }
        if (!is_missing(one)) append_new(found_words_, {term.text});
        Words key = {one.target.host.name, one.target.vm.path(),
                     first_set({term.user, openssh::user_of(one.target.call)})};
        chosen_.emplace(std::move(key), std::move(one));
    }

    void note_excluded(const Test& test) {
        for (Candidate& one : candidates_) {
            if (takes_by_name(test.term, test.meaning, one.host())) excluded_[one.vm_name()].push_back(&one);
        }
    }

    void refuse_if_excluded(const Target& target) {
        for (Candidate* other : excluded_[target.vm.name]) {
            if (!other->is_at(target.vm)) continue;
            throw Error(sformat("{} is chosen and {} is excluded, but they are one VM, {}", target.host.name,
                                other->host().name, target.vm.label()),
                        "Exclude both, or neither");
        }
    }

    // Where project and zone are given for any host, even a typo resolves.
    void fail_if_missing(Selected& one) {
        const Target& target = one.target;
        if (target.host.is_listed || target.was_listed || target.vm.in_group()) return;
        const auto listed = resolver_.instances(target.flags).listed_if_allowed(target.vm, deadline_);
        if (!listed || listed->find(target.vm) != nullptr) return;
        one.failure = Error("no host matches " + one.word, resolver_.suggestion(one.word), Fault::vm_missing);
    }

    Resolver& resolver_;
    PlainWord plain_;
    Deadline& deadline_;
    std::vector<Host> inventory_;
    Words groups_;
    std::list<Candidate> candidates_;
    std::list<Candidate> looked_up_;
    std::vector<Test> tests_;
    std::map<std::string, std::vector<Candidate*>> excluded_;  // by the name of their VM
    std::map<Words, Selected> chosen_;
    Words found_words_;
};

// The VMs of the project that a host without one would be in.
std::vector<Host> project_hosts(Resolver& resolver, Deadline& deadline) {
    Instances& instances = resolver.instances(resolver.common_flags(resolver.flags()));
    const Instances::Listed listed = instances.listed(resolver.common_project().value, "", true, deadline);
    if (!listed.unreachable.empty()) {
        log::warn("this lacks the VMs of " + listed.unreachable + ", which Google cannot reach");
    }
    return listed.hosts;
}

Error nothing_matches(const Resolver& resolver, const Words& words) {
    const Summary summary = resolver.catalog().summary().value_or(Summary{});
    const std::string& unread = summary.unread;
    if (words.empty() || !unread.empty()) {
        return {first_set({unread, "there are no hosts"}), "See what 'ansible-inventory --list' says"};
    }
    const auto is_empty_group = [&](const std::string& word) {
        const auto hosts = resolver.catalog().all_hosts(false);
        return has_word(summary.groups, word) && word != "all" &&
               std::none_of(hosts.begin(), hosts.end(), [&](auto& host) { return has_word(host.groups, word); });
    };
    if (words.size() == 1 && is_empty_group(after_last(words.front(), '@'))) {
        return {"the group " + after_last(words.front(), '@') + " is empty",
                "'iapssh ls --show-groups' lists the hosts"};
    }
    return {"no host matches " + join(words, " or "),
            first_set({resolver.suggestion(words.front()), "'iapssh ls' lists them all"}), Fault::vm_missing};
}

// The flags once for each project that they name.
std::vector<openssh::LongOptions> flags_by_project(const openssh::LongOptions& flags) {
    Words projects;
    openssh::LongOptions others;
    for (const auto& flag : flags) {
        flag.name == "project" ? append_new(projects, split(flag.value.value_or(""), ',')) : others.push_back(flag);
    }
    if (projects.size() < 2) return {flags};
    std::vector<openssh::LongOptions> each;
    for (const auto& project : projects) each.emplace_back(others).push_back({"project", project});
    return each;
}

std::vector<Selected> select_once(Resolver& resolver, const openssh::LongOptions& flags, const Words& words,
                                  PlainWord meaning, Deadline& deadline) {
    const std::vector<Term> terms = parse_patterns(words);
    const auto each = flags_by_project(flags);
    std::vector<bool> matched(terms.size());
    Words found;
    std::vector<Selected> all;
    for (const auto& own : each) {
        Resolver for_project = resolver.with_flags(own);
        Selection selection(for_project, terms, meaning, deadline);
        for (std::size_t at = 0; at < terms.size(); ++at) matched[at] = matched[at] || selection.has_matched(at);
        append(found, selection.found_words());
        for (const auto& [key, one] : selection.chosen()) {
            if (!one.target.direct || &own == &each.front()) all.push_back(one);
        }
    }
    // What one project lacks, another may have.
    std::erase_if(all, [&](const Selected& one) { return is_missing(one) && has_word(found, one.word); });

    for (std::size_t at = 0; at < terms.size(); ++at) {
        if (!matched[at]) throw nothing_matches(resolver, {terms[at].text});
    }
    if (all.empty()) throw nothing_matches(resolver, words);
    return all;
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
    // Each try has new resolvers, which ask for a list that fails once, and not once for each host.
    std::vector<Selected> all;
    try {
        gce::retry(deadline, [&] {
            all.clear();
            all = select_once(resolver, flags, words, meaning, deadline);
            for (const auto& [target, failure, word] : all) {
                // A host that was named by itself has had its tries.
                if (failure && word.empty() && gce::may_pass(failure->fault())) throw Error(*failure);
            }
        });
    } catch (const Error&) {
        if (all.empty()) throw;
    }
    return all;
}

}  // namespace iapssh::resolve
