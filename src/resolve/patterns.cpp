#include "iapssh/resolve/patterns.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "iapssh/os/sockets.hpp"

namespace iapssh::resolve {
namespace {

// An IPv6 address, a link, a project of a domain and a class such as [[:digit:]] have colons of their own.
Words terms_in(const std::string& word) {
    Words terms;
    for (const auto& piece : split_list(word, ",")) {
        const std::string host = after_last(piece, '@');
        const bool whole = gce::parse_qualified(host) || !os::canonical_address(host).empty() || contains(host, "[:");
        append(terms, whole ? Words{piece} : split_list(piece, ":"));
    }
    return terms;
}

}  // namespace

bool matches(const Words& patterns, const std::string& word) {
    if (contains(word, "/")) return false;  // projects/P/zones/Z/instances/N is a VM, even to "*"
    bool matched = false;
    for (const auto& pattern : patterns) {
        const bool veto = pattern.starts_with('!');
        if (::fnmatch(pattern.c_str() + (veto ? 1 : 0), word.c_str(), 0) != 0) continue;
        if (veto) return false;
        matched = true;
    }
    return matched;
}

bool is_instance_id(std::string_view word) {
    return word.size() >= 12 && word.size() <= 20 && word.find_first_not_of("0123456789") == std::string_view::npos;
}

bool Patterns::need_instances() const {
    const auto needs = [](const Term& term) { return contains(term.text, "=") || is_instance_id(term.text); };
    // A wanted id is looked up as any other host.
    const auto is_label = [](const Term& term) { return contains(term.text, "="); };
    return std::any_of(wanted_.begin(), wanted_.end(), is_label) ||
           std::any_of(required_.begin(), required_.end(), needs) ||
           std::any_of(excluded_.begin(), excluded_.end(), needs);
}

bool Patterns::Term::takes(const Host& host) const {
    const auto fits = [&](const std::string& name) { return !name.empty() && matches({text}, name); };
    // Every host that has no group is in "ungrouped", which only its own name should choose.
    const auto in_group = [&](const std::string& group) { return group == "ungrouped" ? text == group : fits(group); };
    if (contains(text, "=")) return std::any_of(host.labels.begin(), host.labels.end(), fits);
    return text == "all" || (!text.empty() && text == host.id) || fits(host.name) || fits(host.vm().name) ||
           std::any_of(host.groups.begin(), host.groups.end(), in_group);
}

Patterns::Patterns(const Words& words) {
    for (const auto& word : words) {
        for (std::string text : terms_in(word)) {
            auto& list = text.starts_with('&') ? required_ : text.starts_with('!') ? excluded_ : wanted_;
            if (&list != &wanted_) text.erase(0, 1);
            const auto at = text.rfind('@');
            list.push_back({at == std::string::npos ? "" : text.substr(0, at), after_last(text, '@')});
        }
    }
    // An empty word, as from an unset variable, must not come to mean every host.
    if (!words.empty() && wanted_.empty() && required_.empty() && excluded_.empty()) wanted_.push_back({"", ""});
    if (wanted_.empty()) wanted_.push_back({"", "all"});
}

bool Patterns::choose(const Host& host) const {
    const auto takes = [&](const Term& term) { return term.takes(host); };
    return allow(host) && std::any_of(wanted_.begin(), wanted_.end(), takes);
}

bool Patterns::allow(const Host& host) const {
    const auto takes = [&](const Term& term) { return term.takes(host); };
    return std::all_of(required_.begin(), required_.end(), takes) &&
           std::none_of(excluded_.begin(), excluded_.end(), takes);
}

}  // namespace iapssh::resolve
