#pragma once

#include <functional>

#include "iapssh/resolve/host.hpp"

namespace iapssh::resolve {

// Whether shell patterns admit a host. As in ssh_config, one that starts with "!" vetoes.
bool matches(const Words& patterns, const std::string& word);

// Compute Engine's are numbers of up to 20 digits.
bool is_instance_id(std::string_view word);

// One part of what a person types to choose hosts: a name, a shell pattern, one of Ansible's groups, LABEL=VALUE or
// an instance id. Brackets may hold numbers, as for clush and pdsh: [8-12], [01,03], [2-8/2].
// As in Ansible, "," and ":" join them, "&" narrows and "!" excludes.
struct Term {
    enum class Role { wanted, required, excluded };

    std::string text;
    Role role = Role::wanted;
    std::string user{};        // before an "@"
    bool means_digits = true;  // by brackets that can be read both ways, as [12] can

    // Whether it could be a host by itself.
    [[nodiscard]] bool is_plain() const { return text != "all" && made_of(text, "._-:/"); }
    [[nodiscard]] bool fits(const std::string& name) const;
};

// At least one is wanted: "all", if no other is. Throws on what is empty or not understood.
std::vector<Term> parse_patterns(const Words& words);

// Whether the word is more than one host's or group's name.
bool is_pattern(const std::string& word);

enum class Meaning {
    all,
    group,
    host,
    vm,     // a plain word that the inventory has neither as a group nor as a host
    names,  // a shell pattern for hosts, groups and VMs
    label,
};

// Throws where Ansible would take it for other hosts of this inventory. No host tells of a group that is empty.
Meaning meaning_of(const Term& term, const std::vector<Host>& inventory, const Words& groups = {});

// Chooses between the two readings of a term by the names of the hosts that each takes. Throws if both could be meant.
void settle_brackets(Term& term, const std::function<Words()>& names_taken);

// As far as the host's name and groups tell.
bool takes_by_name(const Term& term, Meaning meaning, const Host& host);

}  // namespace iapssh::resolve
