#pragma once

#include <functional>

#include "iapssh/os/system.hpp"

namespace iapssh::os {

int own_id();
int parent_id();

// Runs `work` in a copy of this process, which nobody has to wait for and which ends when this one does.
void fork_worker(const std::function<int()>& work);

// Whether the process with that id is still the one that started then.
bool is_running(int id, const std::string& started);

// Writes to another process's stderr. False if that cannot be done now without harm to what it writes itself.
bool write_to_stderr_of(int id, std::string_view text);

// Calls `work` for every index below `count`, in order and on up to `at_once` threads. `work` must not throw.
// What needs a process of its own starts a Child: on macOS, a fork without an exec cannot even look a name up.
void for_each_in_parallel(std::size_t count, const std::function<void(std::size_t)>& work, std::size_t at_once = 12);

}  // namespace iapssh::os
