#include "iapssh/session/leases.hpp"

#include <algorithm>

#include "iapssh/base/format.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/processes.hpp"
#include "iapssh/os/sockets.hpp"

namespace iapssh::session {
namespace {

constexpr std::int64_t megabyte = 1 << 20;
// A connection stays idle for longer than this only while memory can be spared.
constexpr Seconds assured_idle_time{60};
constexpr const char* forward_ending = "-forward";

os::Store holds_on(const std::string& socket_name) {
    return os::Store("holds/" + socket_name);
}

os::Store callers_of(const std::string& socket_name) {
    return holds_on(socket_name + ".callers");
}

// The process that a hold names, if it lives.
std::optional<int> holder_of(const std::string& name) {
    const Words parts = split(name, '-');
    const auto id = static_cast<int>(parse_count(parts[0]).value_or(0));
    return parts.size() > 1 && os::is_running(id, parts[1]) ? std::optional(id) : std::nullopt;
}

// Every call comes here, and an empty file needs no rename.
void note_process(const os::Store& store, int id, const char* ending = "") {
    const auto process = os::inspect_process(id);
    if (!process) return;
    os::make_folders(store.folder());
    os::touch(store.path(sformat("{}-{}{}", id, process->started, ending)), Clock().unix_nanoseconds());
}

std::string name_of(const os::Process& run, const std::string& host) {
    return sformat("{}-{}-{}", run.id, run.started, digest({host}));
}

// Removes the others on the way.
bool has_live_hold(const os::Store& store) {
    bool live = false;
    for (const auto& name : os::list_folder(store.folder())) {
        const bool running = holder_of(name).has_value();
        if (!running) store.erase(name);
        live = live || running;
    }
    return live;
}

}  // namespace

void lease(const Socket& socket, const os::Process& run, const std::string& host) {
    if (!has_lease(socket, run, host)) holds_on(socket.name()).try_put(name_of(run, host), "");
}

bool has_lease(const Socket& socket, const os::Process& run, const std::string& host) {
    return holds_on(socket.name()).has(name_of(run, host));
}

void note_caller(const Socket& socket, int id) {
    os::append_from_now_on(2);  // or it would write over what it is told
    note_process(callers_of(socket.name()), id);
}

void note_forward(const Socket& socket) {
    os::append_from_now_on(2);
    note_process(holds_on(socket.name()), os::own_id(), forward_ending);
}

std::vector<User> users_of(const Socket& socket) {
    std::vector<User> users;
    const auto add = [&](const os::Store& store, Use use) {
        for (const auto& name : os::list_folder(store.folder())) {
            const auto id = holder_of(name);
            if (!id || std::any_of(users.begin(), users.end(), [&](auto& user) { return user.id == *id; })) continue;
            users.push_back({name.ends_with(forward_ending) ? Use::forward : use, *id, split(name, '-')[1]});
        }
    };
    add(holds_on(socket.name()), Use::run);
    add(callers_of(socket.name()), Use::command);
    return users;
}

void note_carrier(const Socket& socket, int id) {
    const os::Store store = holds_on(socket.name() + ".carrier");
    os::remove_path(store.folder());
    note_process(store, id);
}

std::optional<os::Process> carrier_of(const Socket& socket) {
    const auto id = holder_of(first_set(os::list_folder(holds_on(socket.name() + ".carrier").folder())));
    return id ? os::inspect_process(*id) : std::nullopt;
}

void tell(const std::vector<User>& users, const Error& error) {
    for (const User& user : users) {
        const auto caller = os::inspect_process(user.id);
        if (!caller || caller->started != user.started || user.use == Use::run) continue;
        // A call that is still iapssh hears of the failure itself.
        if (user.use == Use::command && after_last(first_set(caller->argv), '/').starts_with("iap")) continue;
        // The terminal may be raw.
        os::offer_to(os::stderr_of(caller->id), std::string("iapssh: ") + error.what() + "\r\n");
    }
}

bool can_spare(const os::Memory& memory, std::int64_t bytes) {
    // The rest is for Ansible's forks, and for the connections that they need now.
    return memory.total == 0 ||
           memory.available - bytes > std::clamp(memory.total / 4, 256 * megabyte, 2048 * megabyte);
}

Milliseconds Keeper::interval() const {
    return persist_.count() == 0 ? Seconds(5) : std::min<Milliseconds>(Milliseconds(persist_) / 4, Seconds(5));
}

bool Keeper::tick(const std::function<os::Memory()>& memory) {
    const bool held = has_live_hold(holds_on(socket_.name()));
    // A caller that has ended since the last tick counts too.
    const os::Store callers = callers_of(socket_.name());
    const bool was_called = !os::list_folder(callers.folder()).empty();
    has_live_hold(callers);
    // Without a socket it is still logging in, or was told to stop.
    if (was_called || socket_.has_forwards() || !os::socket_is_live(socket_.path())) last_called_ = clock_.now();
    last_used_ = held ? clock_.now() : std::max(last_used_, last_called_);
    is_crowding_ = clock_.now() - last_called_ > assured_idle_time && !can_spare(memory());
    return (std::exchange(was_held_, held) || held) && can_spare(memory()) && socket_.answers();
}

bool Keeper::is_abandoned() const {
    constexpr Seconds margin{2};  // by this much later, an ordinary master has ended by itself
    return persist_.count() > 0 && (is_crowding_ || clock_.now() - last_used_ >= persist_ + margin);
}

void sweep_leases() {
    const os::Store all("holds");
    for (const auto& name : all.older_than(Seconds(300))) {
        // A caller may be coming to a master that lives.
        const Socket socket(name.substr(0, name.find('.')));
        if (!has_live_hold(holds_on(name)) && !os::socket_is_live(socket.path())) all.erase(name);
    }
}

}  // namespace iapssh::session
