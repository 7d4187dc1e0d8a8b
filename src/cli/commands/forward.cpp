#include <unistd.h>

#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/cli/dispatch.hpp"
#include "iapssh/gce/retry.hpp"
#include "iapssh/os/processes.hpp"
#include "iapssh/os/sockets.hpp"
#include "iapssh/tunnel/gcloud_listener.hpp"

namespace iapssh::cli {
namespace {

constexpr int forward_failed = 255;  // as for any connection

struct Forward {
    int local;
    std::string host;  // one that the VM can reach; empty for the VM's own port
    int port;

    [[nodiscard]] std::string far_end() const { return (host.empty() ? "" : host + ":") + std::to_string(port); }
};

// PORT, LOCAL:PORT or LOCAL:HOST:PORT.
Forward parse_forward(const std::string& text) {
    const auto first = text.find(':');
    const auto last = text.rfind(':');
    const int port = openssh::require_port(after_last(text, ':'));
    Forward forward{text.starts_with("0:") ? 0 : openssh::require_port(text.substr(0, first)),
                    first == last ? "" : text.substr(first + 1, last - first - 1), port};
    const bool bracketed = forward.host == "[" + between(forward.host, "[", "]") + "]" &&
                           !os::canonical_address(between(forward.host, "[", "]")).empty();
    if (first != last && !bracketed && (!made_of(forward.host, "._-") || forward.host.starts_with('-'))) {
        throw Error("'" + text + "' is not LOCAL:HOST:PORT", "Put an IPv6 address in brackets", Fault::usage);
    }
    return forward;
}

// IAP reaches only the VM itself, so this goes through its sshd. `holder` keeps that connection open.
os::Command through_ssh(Context& context, const resolve::Target& target, const Forward& forward,
                        const std::optional<os::Process>& holder) {
    session::ConnectOptions options = context.options_for(target);
    options.run = holder;
    Deadline deadline = context.deadline_for();
    os::Command command;
    context.with_router(target, options, deadline, [&](session::Router& router, const resolve::Target& at) {
        openssh::Call call = at.call;
        call.options.push_back({'W', forward.far_end()});
        command = router.share(call, at.vm);
    });
    return command;
}

Error with_hint(const Error& error, int port) {
    if (error.failure().suspected != Fault::port_unreachable) return error;
    return error.hinting(
        sformat("If it listens on the VM's loopback, or the firewall is to stay shut, write {0}:localhost:{0}.", port));
}

// Opens a tunnel, sends nothing and hangs up. False if a signal came first.
bool test_tunnel(Context& context, const resolve::Target& target, int port) {
    const os::Descriptor ended = os::make_pipe().read;
    const os::Pipe unread = os::make_pipe();
    bool connected = false;
    tunnel::Stream stream{.port = port, .input = ended.get(), .output = unread.write.get(), .tick = Milliseconds(1)};
    stream.on_tick = [&] { connected = stream.hung_up = true; };
    try {
        context.carry(target, stream);
    } catch (const Error& error) {
        throw with_hint(error, port);
    }
    return connected || !stream.hung_up;
}

// Until the lifeline is closed. Writes one byte to `status` once the port is open.
int keep_gcloud_listening(Context& context, const resolve::Target& target, const Forward& forward, int lifeline,
                          int status) {
    session::Services& services = context.services(target);
    bool has_told = false;
    tunnel::Listening listening{target.vm, forward.port, forward.local, lifeline};
    listening.on_ready = [&] { has_told = has_told || os::write_all(status, "."); };
    listening.on_refusal = [&](const Error& error) { report(error.about(target.vm.label())); };
    try {
        while (!os::has_hung_up(lifeline)) {
            Deadline deadline = context.deadline_for();
            gce::retry(deadline, [&] { tunnel::listen_with_gcloud(services.gcloud, listening, deadline); },
                       {.look_at_vm = [&] { return services.backend.get(target.vm, deadline); }});
        }
        return 0;
    } catch (const Error& error) {
        return report(with_hint(error, forward.port).about(target.vm.label()));
    }
}

// A process of its own, since on macOS a mere fork cannot look up Google's name.
os::Command proxy_for(Context& context, const resolve::Target& target, int port) {
    Words words = context.services(target).backend.proxy_command(target.vm, port, context.deadline_for().wait());
    std::erase(words, "--ssh");
    return {.argv = words, .is_iapssh = true};
}

int serve(Context& context, const resolve::Target& target, const Forward& forward, int client,
          const std::optional<os::Process>& holder) {
    try {
        const os::Command command = forward.host.empty() ? proxy_for(context, target, forward.port)
                                                         : through_ssh(context, target, forward, holder);
        os::use_as_standard_streams(client);
        os::exec(command);
    } catch (const std::exception& error) {
        return report(error);
    }
}

}  // namespace

int run_forward(const Arguments& arguments) {
    std::vector<Forward> forwards;
    for (std::size_t at = 1; at < arguments.operands.size(); ++at) {
        forwards.push_back(parse_forward(arguments.operands[at]));
    }
    Context context(arguments.flags, config_for_one(arguments));
    resolve::Target target = context.find_vm(arguments.operands[0]);
    std::vector<os::Listener> listeners;
    listeners.reserve(forwards.size() + 1);
    for (auto& forward : forwards) forward.local = listeners.emplace_back(os::listen_on_loopback(forward.local)).port;

    const auto self = os::inspect_process(os::own_id());
    session::Backend& backend = context.services(target).backend;
    os::Pipe lifeline = os::make_pipe();
    const auto in_a_worker = [&](const std::function<int()>& work) {
        os::fork_worker([&] {
            listeners.clear();
            lifeline.write.close();
            return work();
        });
    };
    std::vector<int> gclouds;  // the pipes from their workers
    Words listed;
    for (const auto& forward : forwards) {
        listed.push_back(sformat("{}:{}", forward.local, forward.far_end()));
        if (!forward.host.empty()) through_ssh(context, target, forward, self);
        if (forward.host.empty() && !backend.needs_gcloud() && !test_tunnel(context, target, forward.port)) return 0;
    }
    // After those, which wait for children of their own, and may have found that the native tunnel will not do.
    for (std::size_t index = 0; index < forwards.size(); ++index) {
        if (!forwards[index].host.empty() || !backend.needs_gcloud()) continue;
        // gcloud takes the port over, and a pipe from its worker takes the listener's place.
        os::Pipe status = os::make_pipe();
        gclouds.push_back(status.read.get());
        listeners[index] = {std::move(status.read), 0};
        in_a_worker([&] {
            return keep_gcloud_listening(context, target, forwards[index], lifeline.read.get(), status.write.get());
        });
        status.write.close();
        if (char ready = 0; ::read(gclouds.back(), &ready, 1) != 1) return forward_failed;
    }
    const session::Socket socket = session::Socket::of_own();
    socket.announce({target.word,
                     target.vm,
                     {.port = forwards[0].port},
                     backend.principal(),
                     backend.name(),
                     Clock().unix_seconds(),
                     listed,
                     false});
    listeners.push_back(os::listen_at(socket.path()));
    for (const auto& forward : forwards) {
        print_error(sformat("iapssh: forwarding 127.0.0.1:{} to {} {}\n", forward.local,
                            forward.host.empty() ? sformat("port {} of", forward.port) : forward.far_end() + " behind",
                            target.vm.label()));
    }
    for (;;) {
        const os::Client client = os::accept_client(listeners);
        if (!client.socket || client.listener == forwards.size()) {
            // A worker that has ended has said why. Whoever sent "iapssh close" may want the ports next.
            lifeline.write.close();
            for (const int pipe : gclouds) os::read_all(pipe);
            return client.socket ? 0 : forward_failed;
        }
        // A process per client: one that is slow holds up no other.
        in_a_worker([&] { return serve(context, target, forwards[client.listener], client.socket.get(), self); });
    }
}

}  // namespace iapssh::cli
