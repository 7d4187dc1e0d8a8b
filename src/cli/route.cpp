#include "cli/route.hpp"

#include "cli/call.hpp"
#include "cli/heartbeat.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/openssh/programs.hpp"
#include "iapssh/session/commands.hpp"
#include "iapssh/session/retry.hpp"
#include "iapssh/session/router.hpp"
#include "iapssh/session/sockets.hpp"

namespace iapssh::cli {
namespace {

using openssh::Call;
using Commands = std::vector<os::Command>;

// Ansible 2.14 resets a connection without rendering the templates in its flags, so they cannot name it.
std::optional<os::Command> control_by_host(const Call& call, const std::string& host) {
    const auto operation = openssh::control_operation(call);
    if (!operation || !call.had_template) return std::nullopt;
    auto open = session::open_sockets();
    std::erase_if(open, [&](const auto& socket) { return socket.master().value_or(session::Master{}).host != host; });
    if (open.size() != 1) return std::nullopt;
    return session::control_command(open.front().path(), *operation);
}

session::Circumstances circumstances_of(const Call& call, const Settings& settings, bool in_run) {
    const Seconds persist = openssh::time_value(call, "ControlPersist").value_or(session::Circumstances().persist);
    return {settings.reuse, settings.persist.value_or(persist), in_run, !in_run && os::can_prompt()};
}

// The last command is the call itself. Only a dry run has others.
Commands commands_for(const Call& call, bool dry_run) {
    if (is_for_openssh(call)) return {openssh::command_for(call)};
    if (openssh::remotes_of(call).empty()) throw Error("no host is given", "See 'iapssh --help'", Fault::usage);
    if (needs_several_connections(call)) return {session::through_own_ssh(call)};
    const std::string word = openssh::host_of(call);
    require_host(word);
    if (auto command = control_by_host(call, word)) return {*command};

    std::optional<Heartbeat> heartbeat;
    if (call.tool == openssh::Tool::ssh && contains(call.operands.back(), "BECOME-SUCCESS-")) heartbeat.emplace();
    Services services(call.long_options);
    Deadline deadline = services.deadline_for(call);
    const resolve::Host found = find_host(services.resolver, word, deadline);
    if (found.direct) return {openssh::command_for(call)};

    session::Router router(services.backend, services.runner,
                           circumstances_of(call, services.settings, services.inventory.run.has_value()), deadline);
    Commands commands;
    at_vm(services.resolver, word, found, deadline, [&](const resolve::Host& host) {
        const Call complete = complete_call(call, host, services.inventory, services.config.flags());
        commands = dry_run ? router.preview(complete, host.vm) : Commands{router.connect(complete, host.vm)};
    });
    return commands;
}

}  // namespace

resolve::Host find_host(resolve::Resolver& resolver, const std::string& word, Deadline& deadline) {
    return session::retried(deadline, [&] { return resolver.resolve(word, deadline); });
}

void at_vm(resolve::Resolver& resolver, const std::string& word, const resolve::Host& host, Deadline& deadline,
           const std::function<void(const resolve::Host&)>& work) {
    const auto attempt = [&](const resolve::Host& at) {
        log::debug(word + " is " + at.vm.label());
        try {
            work(at);
        } catch (const Error& error) {
            throw error.about(at.vm.label());
        }
    };
    try {
        attempt(host);
    } catch (const Error& error) {
        const auto moved =
            error.fault() == Fault::vm_missing ? resolver.follow_move(word, host, deadline) : std::nullopt;
        if (!moved) throw;
        attempt(*moved);
    }
}

Outcome route(openssh::Tool tool, const Words& words) {
    Call call = parse_call(tool, words);
    const bool dry_run = std::erase_if(call.long_options, [](const auto& flag) { return flag.name == "dry-run"; }) > 0;
    const Commands commands = commands_for(call, dry_run);
    if (!dry_run) return commands.back();
    for (const auto& command : commands) print(os::describe(command) + "\n");
    return 0;
}

}  // namespace iapssh::cli
