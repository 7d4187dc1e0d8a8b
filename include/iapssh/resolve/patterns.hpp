#pragma once

#include "iapssh/resolve/host.hpp"

namespace iapssh::resolve {

// Whether shell patterns admit a host. As in ssh_config, one that starts with "!" vetoes.
bool matches(const Words& patterns, const std::string& word);

// Compute Engine's are numbers of up to 20 digits.
bool is_instance_id(std::string_view word);

// What a person types to choose hosts: names, shell patterns, Ansible's groups, LABEL=VALUE and instance ids. As in
// Ansible, "," and ":" join them, "&" narrows and "!" excludes.
class Patterns {
public:
    struct Term {
        std::string user;  // before an "@"
        std::string text;

        // Whether it could be a host by itself.
        [[nodiscard]] bool is_plain() const { return text != "all" && made_of(text, "._-:/"); }
        [[nodiscard]] bool takes(const Host& host) const;
    };

    // None chooses all.
    explicit Patterns(const Words& words);

    [[nodiscard]] const std::vector<Term>& wanted() const { return wanted_; }
    // Whether a host's labels and id have to be known.
    [[nodiscard]] bool need_instances() const;
    // Whether it passes those with "&" and "!".
    [[nodiscard]] bool allow(const Host& host) const;
    // Whether it does, and one of the others takes it.
    [[nodiscard]] bool choose(const Host& host) const;

private:
    std::vector<Term> wanted_;
    std::vector<Term> required_;
    std::vector<Term> excluded_;
};

}  // namespace iapssh::resolve
