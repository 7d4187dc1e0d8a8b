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
// For a stderr that is a file: adds the text once the process has ended, which until then would write over it.
void write_to_stderr_after(const Process& process, std::string_view text);

// Calls `work` for every index below `count`, on several threads. `work` must not throw.
void for_each_in_parallel(std::size_t count, const std::function<void(std::size_t)>& work);

// Copies of this process that each do one job, and end when it does.
class Workers {
public:
    void start(const std::function<int()>& work);
    [[nodiscard]] std::size_t running() const { return ids_.size(); }
    // The exit statuses of those that have ended since the last call. Pauses briefly if there are none.
    std::vector<int> collect();

private:
    std::vector<int> ids_;
};

}  // namespace iapssh::os
