#include "iapssh/session/sweep.hpp"

#include "iapssh/os/lock.hpp"
#include "iapssh/resolve/catalog.hpp"
#include "iapssh/session/leases.hpp"

namespace iapssh::session {

void sweep_state() {
    constexpr Seconds interval{300};
    constexpr std::chrono::hours day{24};
    const os::Store state(".", interval);
    if (state.has("swept")) return;
    state.try_put("swept", "");

    sweep_sockets();
    sweep_leases();
    resolve::sweep_caches();
    // A lock's file stays only if its holder was killed, and goes with its next holder.
    for (const auto& name : os::Store("locks").older_than(interval)) os::Lock(name).release();
    const os::Store scratch("scratch");
    for (const auto& name : scratch.older_than(interval)) {
        const auto owner = parse_count(name.substr(0, name.find('-'))).value_or(0);
        if (!os::inspect_process(static_cast<int>(owner))) scratch.erase(name);
    }
    const std::initializer_list<std::pair<const char*, Seconds>> lifetimes = {
        {"failures", interval}, {"routes", day},      {"certificates", day}, {"tokens", day},
        {"keys", 30 * day},     {"logins", 30 * day}, {"ports", 30 * day}};
    for (const auto& [folder, lifetime] : lifetimes) {
        const os::Store store(folder);
        for (const auto& name : store.older_than(lifetime)) store.erase(name);
    }
}

}  // namespace iapssh::session
