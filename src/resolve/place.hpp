#pragma once

#include "iapssh/resolve/resolver.hpp"

// The steps from a host's claims to its VM.
namespace iapssh::resolve {

// Throws if the claims say too little of a host of a destination group, or also say that it is a VM.
void check_group(const Claims& claims);

// For a host whose own variables give no project. Throws if the inventory may be hiding one.
void require_whole_inventory(Catalog& catalog);

// Adds a project for a host that nothing gives one, or throws. `listed` is whether the inventory has the host.
void guess_project(Target& target, bool listed, Catalog& catalog, Instances& instances, const Rules& rules,
                   Deadline& deadline);

// Words the guess of a target, if it has one, and throws if the rules allow none.
void note_guess(Target& target, const ansible::Inventory& inventory, const Rules& rules);

// Whether a VM that is not in its zone must not be looked for in another.
bool zone_is_final(const Claims& claims);
std::string moved_note(const Catalog& catalog, const std::string& host, const gce::Vm& vm);
void move_to(Target& target, const std::string& zone);

Error ambiguous(const Words& candidates);

}  // namespace iapssh::resolve
