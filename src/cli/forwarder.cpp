#include "cli/forwarder.hpp"

#include <csignal>
#include <thread>

#include "iapssh/base/format.hpp"
#include "iapssh/cli/dispatch.hpp"
#include "iapssh/gce/refusals.hpp"
#include "iapssh/gce/retry.hpp"
#include "iapssh/os/child.hpp"
#include "iapssh/os/sockets.hpp"
#include "iapssh/session/leases.hpp"
#include "iapssh/session/mux.hpp"
#include "iapssh/session/proxy.hpp"

namespace iapssh::cli {
namespace {

Error with_hint(const Error& error, int port) {
    if (error.failure().suspected != Fault::port_unreachable) return error;
    return error.hinting(
        sformat("If it listens on the VM's loopback, or the firewall is to stay shut, write {0}:localhost:{0}.", port));
}

}  // namespace

Forwarder::Forwarder(std::shared_ptr<Context> context, resolve::Target target)
    : context_(std::move(context)), target_(std::move(target)), backend_(context_->backend(target_)) {}

std::vector<Forward> Forwarder::open(const std::vector<Forward>& forwards) {
    std::vector<Forward> opened = forwards;
    for (Forward& forward : opened) {
        os::Listener listener = os::listen_on_loopback(forward.local);
        forward.local = listener.port;
        ports_.push_back({forward, std::move(listener.socket)});
    }
    for (Port& port : ports_) {
        if (!port.forward.host.empty()) {
            open_master();
            continue;
        }
        if (!backend_.listener()) test_tunnel(port.forward.port);
        // The test may have changed the backend's mind.
        if (const auto listen = backend_.listener()) hand_over(port, listen);
    }
    return opened;
}

// Opens a tunnel, sends nothing and hangs up.
void Forwarder::test_tunnel(int port) try {
    const os::Descriptor ended = os::make_pipe().read;
    const os::Pipe unread = os::make_pipe();
    bool connected = false;
    tunnel::Stream stream{.vm = target_.vm, .port = port, .input = ended.get(), .output = unread.write.get()};
    stream.tick = Milliseconds(1);
    stream.on_tick = [&] { connected = stream.hung_up = true; };
    Deadline deadline = context_->deadline_for();
    session::carry_stream(backend_, stream, deadline);
    if (stream.hung_up && !connected) std::raise(SIGTERM);  // the tunnel has caught a signal that was for us
} catch (const Error& error) {
    throw with_hint(error, port);
}

void Forwarder::hand_over(Port& port, const tunnel::Listen& listen) {
    std::promise<void> listens;
    std::future<void> readiness = listens.get_future();
    port.listener.close();
    port.served_elsewhere = std::async(std::launch::async, [this, &port, listen, ready = std::move(listens)]() mutable {
        bool was_ready = false;
        tunnel::Listening listening{target_.vm, port.forward.port, port.forward.local, port.lifeline.read.get()};
        listening.on_ready = [&] {
            if (!std::exchange(was_ready, true)) ready.set_value();
        };
        listening.on_refusal = [this](const Error& error) { take_failure(fault_of_vm().value_or(error)); };
        try {
            while (!os::has_hung_up(listening.lifeline)) {
                Deadline deadline = context_->deadline_for();
                gce::retry(deadline, [&] { listen(listening, deadline); },
                           {.look_at_vm = [&] { return backend_.get(target_.vm, deadline); }});
            }
        } catch (const Error& error) {
            const Error hinted = with_hint(error, port.forward.port);
            was_ready ? take_failure(hinted, true) : ready.set_exception(std::make_exception_ptr(hinted));
        }
    });
    readiness.get();
}

session::Socket Forwarder::open_master() {
    session::ConnectOptions options = context_->options_for(target_);
    options.run.reset();  // the forward may outlive one that has started it
    Deadline deadline = context_->deadline_for();
    session::Socket socket =
        session::Router(backend_, context_->runner, options, deadline).share(target_.call, target_.vm);
    session::note_forward(socket);
    return socket;
}

// IAP reaches only the VM itself. A master may learn that its link is dead only when it is asked for a channel.
void Forwarder::carry_through_sshd(const Port& port, int client) {
    const Forward& forward = port.forward;
    const std::string host = first_set({between(forward.host, "[", "]"), forward.host});
    const int lifeline = port.lifeline.read.get();
    for (int tries = 0; tries < 3; ++tries) {
        const auto carried = session::carry_through_master(open_master(), client, host, forward.port, lifeline);
        if (carried == session::Carried::whole || os::has_hung_up(lifeline)) return;
        if (carried == session::Carried::refused) {
            throw Error("the VM cannot connect to " + forward.far_end(),
                        "Check that the VM can reach that host, that the port is open, and sshd's AllowTcpForwarding");
        }
    }
    throw Error("the connection keeps ending before it reaches " + forward.far_end(), "Check the network");
}

void Forwarder::carry_through_tunnel(const Port& port, int client) {
    Words proxy = backend_.proxy_command(target_.vm, port.forward.port, context_->deadline_for().wait());
    std::erase(proxy, "--ssh");
    const int lifeline = port.lifeline.read.get();
    // It keeps the terminal for Ctrl-C, and takes a moment to end its tunnel.
    os::Child child({proxy}, {.input = client, .output = client, .error = 2, .keep_terminal = true}, Seconds(5));
    std::optional<int> status;
    while (!status && !os::has_hung_up(lifeline)) status = child.wait(lifeline).status;
    if (status.value_or(0) == 0) return;
    // It has said why.
    if (const auto fault = fault_of_vm(); fault && fault->fault() == Fault::vm_missing) take_failure(*fault);
}

// The relay answers alike for a VM that is booting, stopped or gone.
std::optional<Error> Forwarder::fault_of_vm() try {
    Deadline deadline = Deadline::for_one_try(context_->clock);
    gce::require_running(backend_.get(target_.vm, deadline));
    return std::nullopt;
} catch (const Error& error) {
    const bool is_sure = error.fault() == Fault::vm_missing || error.fault() == Fault::vm_stopped;
    return is_sure ? std::optional(error) : std::nullopt;
}

void Forwarder::take_failure(const Error& error, bool is_final) {
    if (!is_final && error.fault() != Fault::vm_missing) {
        report(error.about(target_.vm.label()));
        return;
    }
    std::call_once(has_failed_, [&] {
        failure_.set_exception(std::make_exception_ptr(error));
        alarm_.write.close();
    });
}

os::Descriptor Forwarder::serve(int control) {
    std::vector<int> listeners = {control, alarm_.read.get()};
    for (const Port& port : ports_) listeners.push_back(port.listener.get());
    for (;;) {
        os::Client client = os::accept_client(listeners);
        if (client.listener == 0) return std::move(client.socket);
        if (client.listener == 1) failure_.get_future().get();
        const Port& port = *std::next(ports_.begin(), static_cast<std::ptrdiff_t>(client.listener) - 2);
        std::thread([self = shared_from_this(), &port, socket = std::move(client.socket)] {
            try {
                port.forward.host.empty() ? self->carry_through_tunnel(port, socket.get())
                                          : self->carry_through_sshd(port, socket.get());
            } catch (const Error& error) {
                self->take_failure(error);
            } catch (const std::exception& error) {
                report(error);
            }
        }).detach();
    }
}

void Forwarder::close(std::optional<int> local) {
    for (Port& port : ports_) {
        if (local && *local != port.forward.local) continue;
        port.listener.close();
        port.lifeline.write.close();
        if (port.served_elsewhere.valid()) port.served_elsewhere.wait();
    }
}

}  // namespace iapssh::cli
