#include "iapssh/resolve/target.hpp"

#include <algorithm>

#include "iapssh/base/log.hpp"

namespace iapssh::resolve {

std::string Target::origin(Part part) const {
    if (part == Part::zone && vm.in_group()) {
        return host.claims.is_from(Part::region, Source::call) ? "--region" : "destination group";
    }
    const Claim* claim = host.claims.winner(part);
    return claim == nullptr ? "" : claim->origin();
}

bool Target::has_typed_user() const {
    const std::string user = host.claims.value(Part::user);
    const auto names_it = [&](const Claim& claim) {
        return claim.part == Part::user && claim.source != Source::call && claim.value == user;
    };
    return !user.empty() && user != os::user_name() &&
           std::none_of(host.claims.all.begin(), host.claims.all.end(), names_it);
}

void Target::announce_guess() const {
    if (!guess.empty()) log::announce(guess, guess_topic);
}

}  // namespace iapssh::resolve
