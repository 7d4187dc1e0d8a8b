#include "iapssh/resolve/patterns.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "iapssh/base/error.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/os/sockets.hpp"
#include "resolve/ranges.hpp"

namespace iapssh::resolve {
namespace {

Error not_understood(const std::string& text, const std::string& why, const std::string& remedy) {
    return {sformat("the pattern '{}' {}", text, why), remedy, Fault::usage};
}

// An IPv6 address, a link and a project of a domain have colons of their own.
bool has_own_colons(const std::string& piece) {
    const std::string bare = piece.substr(piece.starts_with('!') || piece.starts_with('&') ? 1 : 0);
    const std::string host = bare.substr(bare.find('@') + 1);
    return bare.find(':') >= bare.size() - host.size() && (gce::parse_qualified(host) || os::is_address(host));
}

// Outside brackets. Keeps what is empty.
Words split_outside_brackets(const std::string& text, char separator) {
    Words pieces = {""};
    int depth = 0;
    for (const char c : text) {
        depth += c == '[' ? 1 : c == ']' ? -1 : 0;
        c == separator&& depth <= 0 ? static_cast<void>(pieces.emplace_back()) : pieces.back().push_back(c);
    }
    return pieces;
}

// And at spaces.
Words split_at_colons(const std::string& text) {
    Words pieces;
    for (const auto& word : split_list(text, whitespace)) {
        append(pieces, has_own_colons(word) ? Words{word} : split_outside_brackets(word, ':'));
    }
    return pieces.empty() ? Words{""} : pieces;
}

Words pieces_of(const std::string& word) {
    const Words parts = split_outside_brackets(word, ',');
    if (parts.size() == 1) return split_at_colons(word);
    Words pieces;
    Words labels;
    for (const auto& part : parts) {
        const Words inner = split_at_colons(part);
        // Beside a comma, Ansible takes these for part of a name.
        if (inner.size() > 1) throw not_understood(word, "joins in two ways", "Use commas alone, or colons alone");
        pieces.push_back(inner.front());
        if (contains(part, "=") && !contains("&!", inner.front().substr(0, 1))) labels.push_back(inner.front());
    }
    if (labels.size() < 2) return pieces;
    throw not_understood(word, "means both labels to kubectl, and either to Ansible",
                         sformat("Write '{}' for both, or '{}' for either", join(labels, ":&"), join(labels, ":")));
}

// What stands in the brackets at its end.
std::string last_brackets(const std::string& text) {
    const auto open = text.rfind('[');
    if (open == std::string::npos || open == 0 || !text.ends_with(']')) return {};
    return text.substr(open + 1, text.size() - open - 2);
}

bool may_be_subscripted(const std::string& text) {
    const std::string inside = last_brackets(text);
    return !inside.empty() && inside.find_first_not_of("0123456789:-") == std::string::npos;
}

Term term_of(const std::string& piece, const std::string& word) {
    Term term{piece};
    if (piece.starts_with('&') || piece.starts_with('!')) {
        term = {piece.substr(1), piece.starts_with('&') ? Term::Role::required : Term::Role::excluded};
    }
    if (const auto at = term.text.rfind('@'); at != std::string::npos) {
        if (at == 0 || term.role != Term::Role::wanted) {
            throw not_understood(piece, "has an '@' that follows no user to log in as", "Write USER@PATTERN");
        }
        term.user = term.text.substr(0, at);
        term.text.erase(0, at + 1);
    }
    // As from an unset variable.
    if (term.text.empty()) {
        throw Error(sformat("no host matches the empty part of '{}'", word),
                    contains(word, "::") ? "Put commas around an IPv6 address" : "Name a host or a group there");
    }
    if (term.text.starts_with('~') || contains(term.text, "\\") || contains(term.text, "[^")) {
        throw not_understood(piece, "is a regular expression", "Use a shell pattern, such as 'db-*'");
    }
    if (may_be_subscripted(term.text) && contains(last_brackets(term.text), ":")) {
        throw not_understood(piece, "has one of Ansible's subscripts", "Name the hosts, or use 'run --batch'");
    }
    for (Brackets found{.after = term.text}; (found = first_numbers(found.after)).is_there();) {
        if (found.ranges.empty()) {
            throw not_understood(piece, "has numbers that are no range", "Write them as in 'web-[1,3,08-12]'");
        }
    }
    return term;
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

bool Term::fits(const std::string& name) const {
    return !name.empty() && !contains(name, "/") && fits_with_numbers(text, name, means_digits);
}

void settle_brackets(Term& term, const std::function<Words()>& names_taken) {
    Brackets both{.after = term.text};
    do {
        both = first_numbers(both.after);
    } while (both.is_there() && !both.may_be_digits);
    if (!both.is_there()) return;
    term.means_digits = true;
    const Words by_digits = names_taken();
    term.means_digits = false;
    const Words by_number = names_taken();
    if (by_digits.empty() || by_digits == by_number) return;
    // Whoever writes [12-34] may well be at the wrong inventory, and [12] is too common to doubt.
    term.means_digits = by_number.empty() && made_of(both.inside, "");
    if (term.means_digits) return;
    throw not_understood(
        term.text,
        sformat("means {} to clush and pdsh, and {} to the shell", first_set({join_some(by_number, 5), "no host"}),
                join_some(by_digits, 5)),
        sformat("Write [{},] for the first, or [{}] for the second", both.inside, as_list(both.inside)));
}

bool is_instance_id(std::string_view word) {
    return word.size() >= 12 && word.size() <= 20 && word.find_first_not_of("0123456789") == std::string_view::npos;
}

std::vector<Term> parse_patterns(const Words& words) {
    std::vector<Term> terms;
    for (const auto& word : words) {
        for (const auto& piece : pieces_of(word)) terms.push_back(term_of(piece, word));
    }
    const auto is_wanted = [](const Term& term) { return term.role == Term::Role::wanted; };
    if (std::none_of(terms.begin(), terms.end(), is_wanted)) terms.insert(terms.begin(), {"all"});
    return terms;
}

bool is_pattern(const std::string& word) {
    if (word.find_first_of("=*?[&!,") == std::string::npos && (!contains(word, ":") || has_own_colons(word))) {
        return false;
    }
    return made_of(word, "._-:/=*?[]&!,") && !word.starts_with('-');
}

Meaning meaning_of(const Term& term, const std::vector<Host>& inventory, const Words& groups) {
    const auto any = [&](const auto& holds) { return std::any_of(inventory.begin(), inventory.end(), holds); };
    if (term.text == "all") return Meaning::all;
    if (contains(term.text, "=")) return Meaning::label;
    if (term.is_plain()) {
        const auto is_member = [&](const Host& host) { return has_word(host.groups, term.text); };
        const auto is_named = [&](const Host& host) { return host.name == term.text; };
        if (!any(is_member) && any(is_named)) return Meaning::host;
        if (!any(is_member)) return has_word(groups, term.text) ? Meaning::group : Meaning::vm;
        // Ansible takes the host, but after "!" or "&" the group.
        if (any(is_named) && any([&](const Host& host) { return is_member(host) != is_named(host); })) {
            throw not_understood(term.text, "is both a host and a group", "Rename one, or write NAME.ZONE.PROJECT");
        }
        return Meaning::group;
    }
    const Term stem{term.text.substr(0, term.text.rfind('['))};
    const auto is_in_stem = [&](const Host& host) { return takes_by_name(stem, Meaning::names, host); };
    if (may_be_subscripted(term.text) && (stem.fits("all") || stem.fits("ungrouped") || any(is_in_stem))) {
        throw not_understood(term.text, "has one of Ansible's subscripts", "Name the hosts, or use 'run --batch'");
    }
    for (const std::string group : {"all", "ungrouped"}) {
        const auto is_added = [&](const Host& host) {
            return (group == "all" ? !host.groups.empty() : has_word(host.groups, group)) &&
                   !takes_by_name(term, Meaning::names, host);
        };
        if (term.fits(group) && any(is_added)) {
            throw not_understood(term.text, "also fits Ansible's group '" + group + "'", "Make it longer");
        }
    }
    return Meaning::names;
}

bool takes_by_name(const Term& term, Meaning meaning, const Host& host) {
    const auto fits_group = [&](const std::string& group) { return group != "ungrouped" && term.fits(group); };
    switch (meaning) {
        case Meaning::all:
            return true;
        case Meaning::group:
            return has_word(host.groups, term.text);
        case Meaning::host:
            return host.name == term.text;
        case Meaning::names:
            return term.fits(host.name) || std::any_of(host.groups.begin(), host.groups.end(), fits_group);
        default:
            return false;
    }
}

}  // namespace iapssh::resolve
