// The proxy and forward subcommands.
#include "cli/call.hpp"
#include "cli/route.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/os/sockets.hpp"
#include "iapssh/session/proxy.hpp"

namespace iapssh::cli {
namespace {

// The way to the port of a subcommand's first operand.
class Target {
public:
    Target(const Arguments& arguments, int port)
        : word_(openssh::parse_destination(arguments.operands[0]).host),
          base_(arguments.flags,
                gce::parse_qualified(word_) ? read_settings_only(arguments.flags) : read_surroundings(arguments.flags)),
          services_(base_.for_word(word_)),
          port_(port) {
        require_host(word_);
        Deadline deadline = services_.deadline_for();
        host_ = find_host(services_.resolver, word_, deadline);
        if (host_.direct) {
            throw Error("it is a direct host, which has no tunnel", "Connect to it without iapssh").about(word_);
        }
    }

    [[nodiscard]] const gce::Vm& vm() const { return host_.vm; }
    std::string describe() { return services_.backend.describe_tunnel(vm(), port_); }

    void carry(int input, int output, bool ssh) {
        Deadline deadline = services_.deadline_for();
        tunnel::Stream stream{.port = port_, .input = input, .output = output, .ssh = ssh};
        at_vm(services_.resolver, word_, host_, deadline, [&](const resolve::Host& host) {
            stream.vm = host.vm;
            session::carry_stream(services_.backend, stream, deadline);
        });
    }

private:
    std::string word_;
    Services base_;
    Services& services_;
    int port_;
    resolve::Host host_;
};

}  // namespace

int run_proxy(const Arguments& arguments) {
    Target target(arguments, openssh::require_port(arguments.operands[1]));
    if (arguments.has("dry-run")) {
        print(target.describe() + "\n");
    } else {
        target.carry(0, 1, arguments.has("ssh"));
    }
    return 0;
}

int run_forward(const Arguments& arguments) {
    const std::string& ports = arguments.operands[1];
    const auto colon = ports.find(':');
    const int port = openssh::require_port(ports.substr(colon + 1));
    const int local = ports.starts_with("0:") ? 0 : openssh::require_port(ports.substr(0, colon));
    Target target(arguments, port);
    os::Listener listener = os::listen_on_loopback(local);
    print_error(
        sformat("iapssh: forwarding 127.0.0.1:{} to port {} of {}\n", listener.port, port, target.vm().label()));
    for (;;) {
        const os::Descriptor client = os::accept_client(listener);
        // A process per client: one that is slow, or that has to go through gcloud, holds up no other.
        os::fork_worker([&] {
            listener.socket.close();
            try {
                target.carry(client.get(), client.get(), false);
                return 0;
            } catch (const std::exception& error) {
                return report(error);
            }
        });
    }
}

}  // namespace iapssh::cli
