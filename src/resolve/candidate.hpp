#pragma once

#include "iapssh/resolve/patterns.hpp"
#include "iapssh/resolve/selection.hpp"

namespace iapssh::resolve {

// A host that patterns may choose. Its VM and its labels are found only when a term asks for them.
class Candidate {
public:
    Candidate(Host host, Resolver& resolver, Deadline& deadline)
        : host_(std::move(host)), resolver_(resolver), deadline_(deadline) {}
    // The one that a call to the term would reach.
    Candidate(const Term& term, Resolver& resolver, Deadline& deadline);

    [[nodiscard]] const Host& host() const { return host_; }
    const Selected& resolved();
    Selected resolved_as(const std::string& user);

    // Empty if it is direct or cannot be resolved.
    std::string vm_name();
    bool is_at(const gce::Vm& vm);
    // Nothing if it cannot be resolved. Throws if its project cannot be listed.
    std::optional<Words> labels();

private:
    Host host_;
    Resolver& resolver_;
    Deadline& deadline_;
    std::optional<Selected> resolved_;
    std::optional<Words> labels_;
};

}  // namespace iapssh::resolve
