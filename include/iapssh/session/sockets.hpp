#pragma once

#include "iapssh/login/login.hpp"
#include "iapssh/os/lock.hpp"
#include "iapssh/os/system.hpp"

namespace iapssh::session {

// What is known of a master. It is written before the master starts, so that none is ever unaccounted for.
struct Master {
    enum class Kind {
        ssh,
        ssh_for_forwards,  // it runs nothing, and no other call will find it
        listener,          // "iapssh forward"
    };

    std::string host{};  // as its first caller wrote it
    gce::Vm vm{};
    login::Login login{};
    std::string account{};
    std::string tunnel{};
    std::int64_t opened = 0;  // seconds since 1970
    Words forwards{};
    Kind kind = Kind::ssh;
};

// Where one master listens.
class Socket {
public:
    // The name is a hash of everything that two calls must agree on to share a connection.
    Socket(const gcloud::Config& config, const openssh::Call& call, const gce::Vm& vm);
    explicit Socket(std::string name) : name_(std::move(name)) {}
    // One that no other call will find.
    static Socket of_own();

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] std::string path() const { return store_.path(name_); }
    // Restarts the master's idle time, so that it does not end just before the call.
    [[nodiscard]] bool answers() const;

    // The lock of its name, which is held while a master starts.
    [[nodiscard]] os::Lock try_lock() const { return os::Lock(name_ + ".0"); }

    // Nothing if the record is damaged or of another version.
    [[nodiscard]] std::optional<Master> master() const;
    // The same, if it answers.
    [[nodiscard]] std::optional<Master> open_master() const { return answers() ? master() : std::nullopt; }
    void announce(const Master& master) const;
    void change_forwards(const Words& added, const Words& removed) const;

    // "-O forward" gives a master users that no process stands for.
    void note_forwards() const;
    [[nodiscard]] bool has_forwards() const;

private:
    os::Store store_{"c"};  // short, because socket paths are
    std::string name_;
};

// Those with a live master, which notices nothing.
std::vector<Socket> open_sockets();
// Removes what masters that have ended left behind.
void sweep_sockets();

}  // namespace iapssh::session
