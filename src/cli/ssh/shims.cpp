#include "cli/ssh/shims.hpp"

#include "cli/ssh/connect.hpp"
#include "cli/ssh/parse.hpp"
#include "iapssh/openssh/intent.hpp"
#include "iapssh/openssh/programs.hpp"
#include "iapssh/session/report.hpp"

namespace iapssh::cli {
namespace {

// The connection plugin links iapssh as the ssh that synchronize finds, and says which host that is for.
Outcome rsync_shim(const Words& host_and_flags, const Words& words) {
    const openssh::Call call = parse_call(openssh::Tool::ssh, words);
    if (openssh::host_of(call) != after_last(host_and_flags.front(), '@')) return openssh::command_for(call);
    Words all(host_and_flags.begin() + 1, host_and_flags.end());
    append(all, words);
    return route(openssh::Tool::ssh, all);
}

Outcome askpass_shim(const Words& words) {
    // ssh also runs it for a notice, such as to touch a security key.
    session::send_report({.prompted = os::env("SSH_ASKPASS_PROMPT") != "none"});
    const std::string callers = session::own_params().value_or(session::ProxyParams{}).askpass;
    if (callers.empty()) return 1;
    os::Command command{{contains(callers, "/") ? callers : os::find_program(callers).value_or(callers)}};
    append(command.argv, words);
    return command;
}

}  // namespace

std::optional<Outcome> run_as_shim(const std::string& name, const Words& words) {
    const std::string host = os::take_env("IAPSSH_INTERNAL_HOST");
    if (name == "ssh" && !host.empty()) return rsync_shim(split(host, '\x1f'), words);
    if (name == session::askpass_name) return askpass_shim(words);
    return std::nullopt;
}

}  // namespace iapssh::cli
