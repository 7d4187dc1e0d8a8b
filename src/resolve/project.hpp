#pragma once

#include "iapssh/resolve/resolver.hpp"

namespace iapssh::resolve {

inline constexpr const char* from_default = "gcloud's default";

// Gives a project to a host that has none of its own, or throws. `listed` is whether the inventory has the host.
void choose_project(Host& host, bool listed, Catalog& catalog, const Rules& rules, Deadline& deadline);

Error ambiguous(const Words& candidates);

}  // namespace iapssh::resolve
