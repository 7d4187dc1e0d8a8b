#pragma once

#include "iapssh/base/deadline.hpp"
#include "iapssh/os/store.hpp"
#include "iapssh/resolve/index.hpp"

namespace iapssh::resolve {

using Build = std::function<Index::Table(Index::Header& header)>;
using Accept = std::function<bool(const Index& index, bool just_built)>;

// Shows `accept` an index of the cache, which one process rebuilds for all unless `accept` is content with it.
// One that was finished after `since` counts as just built.
void consult(const os::Store& cache, const std::string& name, std::int64_t since, const Build& build,
             const Accept& accept, Deadline& deadline);

}  // namespace iapssh::resolve
