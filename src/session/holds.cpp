#include "iapssh/session/holds.hpp"

#include <algorithm>

#include "iapssh/base/format.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/processes.hpp"

namespace iapssh::session {
namespace {

constexpr std::int64_t megabyte = 1 << 20;

os::Store holds_on(const std::string& socket_name) {
    return os::Store("holds/" + socket_name);
}

std::string name_of(const os::Process& run, const std::string& host) {
    return sformat("{}-{}-{}", run.id, run.started, digest({host}));
}

// Removes the others on the way.
bool has_live_hold(const os::Store& store) {
    bool live = false;
    for (const auto& name : os::list_folder(store.folder())) {
        const Words parts = split(name, '-');
        const bool running =
            parts.size() == 3 && os::is_running(static_cast<int>(parse_count(parts[0]).value_or(0)), parts[1]);
        if (!running) store.erase(name);
        live = live || running;
    }
    return live;
}

}  // namespace

void hold(const Socket& socket, const os::Process& run, const std::string& host) {
    if (!holds(socket, run, host)) holds_on(socket.name()).try_put(name_of(run, host), "");
}

bool holds(const Socket& socket, const os::Process& run, const std::string& host) {
    return holds_on(socket.name()).has(name_of(run, host));
}

bool can_spare(const os::Memory& memory, std::int64_t bytes) {
    // The rest is for Ansible's forks, and for the connections that they need now.
    return memory.total == 0 ||
           memory.available - bytes > std::clamp(memory.total / 4, 256 * megabyte, 2048 * megabyte);
}

Milliseconds Keeper::interval(Seconds persist) {
    return std::min<Milliseconds>(Milliseconds(persist) / 4, Seconds(5));
}

bool Keeper::tick(const std::function<os::Memory()>& memory) {
    const bool held = has_live_hold(holds_on(socket_.name()));
    return (std::exchange(was_held_, held) || held) && can_spare(memory()) && socket_.answers();
}

void sweep_holds() {
    const os::Store all("holds");
    for (const auto& name : all.older_than(Seconds(300))) {
        if (!has_live_hold(holds_on(name))) all.erase(name);
    }
}

}  // namespace iapssh::session
