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
