#include "cli/ssh/shims.hpp"

#include "cli/ssh/connect.hpp"
#include "cli/ssh/parse.hpp"
#include "iapssh/openssh/intent.hpp"
#include "iapssh/openssh/programs.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/session/report.hpp"

namespace iapssh::cli {
namespace {

// For synchronize, the connection plugin puts a folder on PATH. It has iapssh as ssh, and the task's host and flags.
Words words_for_rsync() {
    for (const auto& folder : split_list(os::env("PATH"), ":")) {
        if (!after_last(folder, '/').starts_with("iapssh-rsync-")) continue;
        if (const auto words = os::read_file(folder + "/words")) return split(*words, '\0');
    }
    return {};
}

std::optional<Outcome> rsync_shim(const std::string& name, const Words& words) {
    const Words host_and_flags = words_for_rsync();
    if (host_and_flags.empty()) return std::nullopt;
    const openssh::Call call = parse_call(openssh::Tool::ssh, words);
    if (openssh::host_of(call) != after_last(host_and_flags.front(), '@')) {
        return name == "ssh" ? std::optional<Outcome>(openssh::command_for(call)) : std::nullopt;
    }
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
    // The second is rsync's call under --rsh=iapssh.
    if (name == "ssh" || (name == "iapssh" && has_word(words, "--server"))) return rsync_shim(name, words);
    if (name == session::askpass_name) return askpass_shim(words);
    return std::nullopt;
}

}  // namespace iapssh::cli
