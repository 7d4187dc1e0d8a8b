#pragma once

#include <functional>

#include "iapssh/os/system.hpp"

namespace iapssh::os {

int own_id();
int parent_id();

// Goes on in a child, for which the process that was started waits. That one exits as the child does, or with 0 once
// the child has detached. It has to come first: on macOS, a fork after a look-up of a name cannot make another.
class Background {
public:
    Background();
    // Leaves the terminal and the standard streams, but for a stderr that is a file. Throws if nobody was waiting.
    void detach();

private:
    Descriptor to_parent_;
};

// Raises the limit, as far as it may be.
void allow_open_files(std::size_t count);

// Whether the process with that id is still the one that started then.
bool is_running(int id, const std::string& started);

// Calls `work` for every index below `count`, in order and on up to `at_once` threads. `work` must not throw.
// What needs a process of its own starts a Child: on macOS, a fork without an exec cannot even look a name up.
void for_each_in_parallel(std::size_t count, const std::function<void(std::size_t)>& work, std::size_t at_once = 12);

}  // namespace iapssh::os
