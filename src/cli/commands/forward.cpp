// The forward subcommand.
#include <cstdlib>

#include "cli/forwarder.hpp"
#include "cli/ssh/choose.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/cli/dispatch.hpp"
#include "iapssh/os/processes.hpp"
#include "iapssh/os/sockets.hpp"
#include "iapssh/session/leases.hpp"

namespace iapssh::cli {
namespace {

constexpr std::size_t most_open_files = 10240;  // all that macOS gives. A client takes up to a dozen

// PORT, LOCAL:PORT or LOCAL:HOST:PORT.
Forward parse_forward(const std::string& text) {
    const auto first = text.find(':');
    const auto last = text.rfind(':');
    const int port = openssh::require_port(after_last(text, ':'));
    Forward forward{text.starts_with("0:") ? 0 : openssh::require_port(text.substr(0, first)),
                    first == last ? "" : text.substr(first + 1, last - first - 1), port};
    const bool bracketed =
        forward.host == "[" + between(forward.host, "[", "]") + "]" && os::is_address(between(forward.host, "[", "]"));
    if (first != last && !bracketed && (!made_of(forward.host, "._-") || forward.host.starts_with('-'))) {
        throw Error("'" + text + "' is not LOCAL:HOST:PORT", "Put an IPv6 address in brackets", Fault::usage);
    }
    return forward;
}

// What lasts when the VM is made again: the ports, and the socket by which "status" and "close" know them.
struct Job {
    std::vector<Forward> forwards;
    std::optional<os::Background> background;
    session::Socket socket = session::Socket::of_own();
    os::Descriptor control{};

    void announce(const resolve::Target& target, session::Backend& backend);
    // Until "close" has ended them all, or the VM has gone.
    void serve(const std::shared_ptr<Context>& context, const resolve::Target& target);
};

std::string listed(const Forward& forward) {
    return sformat("{}:{}", forward.local, forward.far_end());
}

void Job::announce(const resolve::Target& target, session::Backend& backend) {
    session::Master master{target.word,         target.vm,      {.port = forwards[0].port},
                           backend.principal(), backend.name(), Clock().unix_seconds()};
    master.kind = session::Master::Kind::listener;
    for (const auto& forward : forwards) master.forwards.push_back(listed(forward));
    socket.announce(master);
    session::note_forward(socket);
    session::note_carrier(socket, os::own_id());
    if (!control) control = os::listen_at(socket.path()).socket;
    for (const auto& forward : forwards) {
        print_error(sformat("iapssh: forwarding 127.0.0.1:{} to {} {}\n", forward.local,
                            forward.host.empty() ? sformat("port {} of", forward.port) : forward.far_end() + " behind",
                            target.vm.label()));
    }
}

void Job::serve(const std::shared_ptr<Context>& context, const resolve::Target& target) {
    const auto forwarder = std::make_shared<Forwarder>(context, target);
    const std::shared_ptr<void> frees_the_ports(nullptr, [&](void*) { forwarder->close(); });
    forwards = forwarder->open(forwards);
    announce(target, context->backend(target));
    if (background) std::exchange(background, std::nullopt)->detach();
    try {
        while (!forwards.empty()) {
            // It names a local port, or none for all, and waits until we hang up.
            const os::Descriptor closer = forwarder->serve(control.get());
            os::can_be_read(closer.get(), 5000);
            const auto port = parse_count(trim(os::drain(closer.get())));
            forwarder->close(port);
            const auto is_closed = [&](const Forward& forward) { return !port || *port == forward.local; };
            for (const auto& forward : forwards) {
                if (is_closed(forward)) socket.change_forwards({}, {listed(forward)});
            }
            std::erase_if(forwards, is_closed);
        }
    } catch (const Error& error) {
        if (error.fault() != Fault::vm_missing) throw;
    }
}

}  // namespace

int run_forward(const Arguments& arguments) {
    std::vector<Forward> forwards;
    for (std::size_t at = 1; at < arguments.operands.size(); ++at) {
        forwards.push_back(parse_forward(arguments.operands[at]));
    }
    std::optional<os::Background> background;
    if (arguments.has("background")) background.emplace();
    os::allow_open_files(most_open_files);
    const config::Config config = config_for_one(arguments);
    auto context = std::make_shared<Context>(arguments.flags, config);
    Deadline deadline = context->deadline_for();
    auto target = require_tunnel(resolve_or_choose(*context, resolve::call_to(arguments.operands[0]), deadline));
    Job job{forwards, std::move(background)};
    // The threads of clients may still be running, so once it has listened this process ends without destructors.
    try {
        for (;;) {
            Deadline again = context->deadline_for();
            context->resolver.at_vm(resolve::Target(target), again,
                                    [&](const resolve::Target& at) { job.serve(context, target = at); });
            if (job.forwards.empty()) std::_Exit(0);
            // The VM has gone. It is looked for as by a new call, to which all that was read so far is a cache.
            context = std::make_shared<Context>(arguments.flags, config);
        }
    } catch (const std::exception& error) {
        if (!job.control) throw;
        std::_Exit(report(error));
    }
}

}  // namespace iapssh::cli
