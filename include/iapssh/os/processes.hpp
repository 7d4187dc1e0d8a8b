#pragma once

#include <functional>

#include "iapssh/os/system.hpp"

namespace iapssh::os {

int own_id();
int parent_id();

// Runs `work` in a copy of this process, which nobody has to wait for and which ends when this one does.
void fork_worker(const std::function<int()>& work);

}  // namespace iapssh::os
