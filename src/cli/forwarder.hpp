#pragma once

#include <future>
#include <list>
#include <mutex>

#include "cli/context.hpp"

namespace iapssh::cli {

struct Forward {
    int local;
    std::string host;  // one that the VM can reach; empty for the VM's own port
    int port;

    [[nodiscard]] std::string far_end() const { return (host.empty() ? "" : host + ":") + std::to_string(port); }
};

// Serves the ports of "iapssh forward" for one VM. Each client has a thread that nobody waits for, and that keeps this.
class Forwarder : public std::enable_shared_from_this<Forwarder> {
public:
    Forwarder(std::shared_ptr<Context> context, resolve::Target target);

    // Tries the way to each, and listens. Gives them with the local ports that they got.
    std::vector<Forward> open(const std::vector<Forward>& forwards);
    // Until the listener `control` has a client, which it returns. Throws what the ports cannot go on after.
    os::Descriptor serve(int control);
    // Frees that port, or all, and ends the clients.
    void close(std::optional<int> local = std::nullopt);

private:
    struct Port {
        Forward forward;
        os::Descriptor listener;
        os::Pipe lifeline = os::make_pipe();  // whatever serves the port ends when this is closed
        std::future<void> served_elsewhere{};
    };

    void test_tunnel(int port);
    void hand_over(Port& port, const tunnel::Listen& listen);
    session::Socket open_master();
    void carry_through_sshd(const Port& port, int client);
    void carry_through_tunnel(const Port& port, int client);
    std::optional<Error> fault_of_vm();
    void take_failure(const Error& error, bool is_final = false);

    std::shared_ptr<Context> context_;
    resolve::Target target_;
    session::Backend& backend_;
    std::list<Port> ports_;
    std::once_flag has_failed_;
    std::promise<void> failure_;
    os::Pipe alarm_ = os::make_pipe();  // closed with that
};

}  // namespace iapssh::cli
