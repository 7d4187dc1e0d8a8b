#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/cli/dispatch.hpp"
#include "iapssh/os/sockets.hpp"

namespace iapssh::cli {
namespace {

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
        if (error.failure().suspected != Fault::port_unreachable) throw;
        throw error.hinting(sformat(
            "If it listens on the VM's loopback, or the firewall is to stay shut, write {0}:localhost:{0}.", port));
    }
    return connected || !stream.hung_up;
}

int serve(Context& context, const resolve::Target& target, const Forward& forward, int client,
          const std::optional<os::Process>& holder) {
    try {
        if (forward.host.empty()) {
            tunnel::Stream stream{.port = forward.port, .input = client, .output = client};
            context.carry(target, stream);
            return 0;
        }
        const os::Command command = through_ssh(context, target, forward, holder);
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
    target.announce_guess();
    std::vector<os::Listener> listeners;
    listeners.reserve(forwards.size() + 1);
    for (auto& forward : forwards) forward.local = listeners.emplace_back(os::listen_on_loopback(forward.local)).port;

    const auto self = os::inspect_process(os::own_id());
    Words listed;
    for (const auto& forward : forwards) {
        if (!forward.host.empty()) through_ssh(context, target, forward, self);
        if (forward.host.empty() && !test_tunnel(context, target, forward.port)) return 0;
        listed.push_back(sformat("{}:{}", forward.local, forward.far_end()));
    }
    target = context.find_vm(arguments.operands[0]);  // it may have been followed to another zone
    session::Backend& backend = context.services(target).backend;
    const session::Socket socket = session::Socket::of_own();
    socket.announce({target.question.word,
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
        if (client.listener == forwards.size()) return 0;  // "iapssh close"
        // A process per client: one that is slow, or that has to go through gcloud, holds up no other.
        os::fork_worker([&] {
            listeners.clear();
            return serve(context, target, forwards[client.listener], client.socket.get(), self);
        });
    }
}

}  // namespace iapssh::cli
