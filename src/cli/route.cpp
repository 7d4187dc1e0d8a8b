#include "cli/route.hpp"

#include "cli/call.hpp"
#include "cli/heartbeat.hpp"
#include "cli/statements.hpp"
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

std::string use_mark(const Call& call, const session::Socket& socket) {
    return "used-" + digest({openssh::host_of(call), socket.name()});
}

// Ansible 2.14 resets a connection without rendering its flags, and the inventory may not render them as the play
// did. So this goes by the one connection that the run has used for the host.
os::Command control_by_use(const Call& call, const os::Store& cache) {
    auto open = session::open_sockets();
    std::erase_if(open, [&](const session::Socket& socket) { return !cache.has(use_mark(call, socket)); });
    if (open.size() != 1) throw Error("no connection is open", "").about(openssh::host_of(call));
    return session::control_command(open.front().path(), *openssh::control_operation(call));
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
    require_host(openssh::host_of(call));
    std::optional<Heartbeat> heartbeat;
    if (call.tool == openssh::Tool::ssh && contains(call.operands.back(), "BECOME-SUCCESS-")) heartbeat.emplace();
    // A direct host keeps its ProxyCommand, whatever that says.
    openssh::LongOptions flags = call.long_options;
    std::erase_if(flags, [](const auto& flag) { return flag.is_template() && !is_plugin_flag(flag.name); });
    const Surroundings surroundings = read_surroundings(flags);
    const ansible::Inventory& inventory = surroundings.inventory;
    if (resolve::matches(surroundings.settings.direct, openssh::host_of(call))) return {openssh::command_for(call)};

    os::Runner runner;
    Statements statements = statements_of(call, runner);
    if (statements.has_templates() && openssh::control_operation(call)) {
        if (inventory.run) return {control_by_use(call, resolve::cache_for(inventory))};
    } else if (statements.has_templates()) {
        if (!inventory.run) gcloud::Flags{statements.templates};  // by hand they are mistakes
        const auto entries = Services(statements.call.long_options, surroundings).resolver.entries_for(statements.word);
        if (entries.size() == 1 && entries[0].direct) return {openssh::command_for(call)};
        statements = render_templates(statements, entries);
    }
    const std::string& word = statements.word;
    require_host(word);
    Services base(statements.call.long_options, surroundings, statements.other_projects);
    Services& services = base.for_word(word);
    Deadline deadline = services.deadline_for(call);
    const resolve::Host found = find_host(services.resolver, word, deadline);
    if (found.direct) return {openssh::command_for(call)};

    session::Router router(services.backend, services.runner,
                           circumstances_of(call, services.settings, inventory.run.has_value()), deadline);
    Commands commands;
    at_vm(services.resolver, word, found, deadline, [&](const resolve::Host& host) {
        const Call complete = complete_call(statements.call, host, inventory, services.config.flags());
        commands = dry_run ? router.preview(complete, host.vm) : Commands{router.connect(complete, host.vm)};
        if (!inventory.run || inventory.told) return;
        const std::string mark = use_mark(call, session::Socket(services.config, complete, host.vm));
        if (!services.cache.has(mark)) services.cache.try_put(mark, "");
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
