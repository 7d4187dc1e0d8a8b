#include "iapssh/session/proxy.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "iapssh/openssh/remote.hpp"

namespace iapssh::cli {

config::Config config_for_one(const Arguments& arguments) {
    const std::string host = openssh::parse_destination(arguments.operands[0]).host;
    if (!gce::parse_qualified(host)) return config::read_config(arguments.flags);
    // The form of session::Backend::proxy_command.
    const auto has = [&](const char* flag) { return openssh::find_option(arguments.flags, flag) != nullptr; };
    return config::read_settings_only(
        arguments.flags, arguments.has("ssh") && has("tunnel") && has("wait") && host.starts_with("projects/"));
}

resolve::Target require_tunnel(resolve::Target target) {
    if (!target.direct) return target;
    throw Error("it is a direct host, which has no tunnel", "Connect to it without iapssh").about(target.word);
}

int run_proxy(const Arguments& arguments) {
    const int port = openssh::require_port(arguments.operands[1]);
    Context context(arguments.flags, config_for_one(arguments));
    context.resolver.ignore_ssh_config();
    Deadline deadline = context.deadline_for();
    const auto target = require_tunnel(context.resolver.resolve(resolve::call_to(arguments.operands[0]), deadline));
    if (arguments.has("dry-run")) {
        print(context.backend(target).describe_tunnel(target.vm, port) + "\n");
        return 0;
    }
    tunnel::Stream stream{.port = port, .ssh = arguments.has("ssh")};
    deadline.restart();
    context.resolver.at_vm(target, deadline, [&](const resolve::Target& at) {
        if (at.check_address) at.check_address(at.vm, deadline);
        stream.vm = at.vm;
        session::carry_stream(context.backend(target), stream, deadline);
    });
    return 0;
}

}  // namespace iapssh::cli
