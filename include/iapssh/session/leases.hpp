#pragma once

#include "iapssh/session/sockets.hpp"

// Who is using a connection. A hold is a file that names a process: a run, whose connections are to outlast its
// pauses, or one caller. It needs no release: it ends with that process, however that ends.
namespace iapssh::session {

// `host` is as the call wrote it.
void lease(const Socket& socket, const os::Process& run, const std::string& host);
bool has_lease(const Socket& socket, const os::Process& run, const std::string& host);

// For the process that is, or is about to exec, the ssh, scp or sftp that uses the socket.
void note_caller(const Socket& socket, int id);
// This process forwards ports over the connection, and holds it as a run does.
void note_forward(const Socket& socket);

enum class Use { run, forward, command };

struct User {
    Use use = Use::command;
    int id = 0;
    std::string started{};

    bool operator==(const User&) const = default;
};

// Each live process once.
std::vector<User> users_of(const Socket& socket);
// Writes an error to the stderr of each but the runs. Its master is about to end, and ssh would exit without a word.
void tell(const std::vector<User>& users, const Error& error);

// For the process without which the connection ends: a master's proxy, or the master itself if that is not ours.
// It replaces the one before. "close" kills it if need be: a master that cannot send what it has heeds nothing else.
void note_carrier(const Socket& socket, int id);
std::optional<os::Process> carrier_of(const Socket& socket);

// Whether a connection that nobody has asked for just now may take `bytes` more of this memory.
bool can_spare(const os::Memory& memory, std::int64_t bytes = 0);

// For a master's own proxy.
class Keeper {
public:
    Keeper(Socket socket, Seconds persist, const Clock& clock)
        : socket_(std::move(socket)),
          persist_(persist),
          clock_(clock),
          last_used_(clock.now()),
          last_called_(last_used_) {}

    // How often `tick` has to be called.
    [[nodiscard]] Milliseconds interval() const;
    // Restarts the master's idle time while a run holds it, and once more when none does. Returns whether it did.
    bool tick(const std::function<os::Memory()>& memory = os::memory);
    // OpenSSH takes a master to be busy for as long as a command runs on the VM, even if the command's caller has been
    // killed. This tells, as of the last tick, that nobody is left; or that it has been idle for a minute, and memory
    // is short.
    [[nodiscard]] bool is_abandoned() const;

private:
    Socket socket_;
    Seconds persist_;
    const Clock& clock_;
    Steady::time_point last_used_;
    Steady::time_point last_called_;  // a run that only holds it does not count
    bool was_held_ = false;
    bool is_crowding_ = false;
};

// Removes those of processes that have ended.
void sweep_leases();

}  // namespace iapssh::session
