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

int run_proxy(const Arguments& arguments) {
    const int port = openssh::require_port(arguments.operands[1]);
    Context context(arguments.flags, config_for_one(arguments));
    context.resolver.ignore_ssh_config();
    const resolve::Target target = context.find_vm(arguments.operands[0]);
    if (arguments.has("dry-run")) {
        print(context.backend(target).describe_tunnel(target.vm, port) + "\n");
    } else {
        tunnel::Stream stream{.port = port, .ssh = arguments.has("ssh")};
        context.carry(target, stream);
    }
    return 0;
}

}  // namespace iapssh::cli
