#include "cli/ssh/connect.hpp"

#include "cli/names.hpp"
#include "cli/ssh/choose.hpp"
#include "cli/ssh/heartbeat.hpp"
#include "cli/ssh/parse.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/base/quoting.hpp"
#include "iapssh/openssh/intent.hpp"
#include "iapssh/openssh/programs.hpp"
#include "iapssh/openssh/remote.hpp"
#include "iapssh/resolve/patterns.hpp"
#include "iapssh/session/connections.hpp"
#include "iapssh/session/leases.hpp"
#include "iapssh/session/sweep.hpp"

namespace iapssh::cli {
namespace {

using openssh::Call;

// Ansible 2.14 resets a connection without rendering its flags, and the inventory may not render them as the play
// did. So this goes by the one connection that the run has used for the host.
os::Command control_by_use(const Call& call, const os::Process& run, bool dry_run) {
    auto open = session::open_sockets();
    std::erase_if(
        open, [&](const session::Socket& socket) { return !session::has_lease(socket, run, openssh::host_of(call)); });
    if (open.size() != 1) throw Error("no connection is open", "").about(openssh::host_of(call));
    if (!dry_run) session::note_control(open.front(), call);
    return session::control_command(open.front().path(), *openssh::control_operation(call));
}

// On Windows, Ansible decodes PowerShell's stderr only if nothing comes before it.
bool needs_clean_stderr(const Call& call) {
    return call.tool == openssh::Tool::ssh && contains(call.operands.back(), " -EncodedCommand ");
}

// Nothing for a call that takes a connection to one host.
std::optional<os::Command> command_without_host(const Call& call) {
    if (is_for_openssh(call)) return openssh::command_for(call);
    if (openssh::remotes_of(call).empty()) throw Error("no host is given", "See 'iapssh --help'", Fault::usage);
    if (needs_several_connections(call)) return session::through_own_ssh(call);
    if (!resolve::is_pattern(openssh::host_of(call))) resolve::require_host(openssh::host_of(call));
    return std::nullopt;
}

openssh::LongOptions rendered_flags(const Call& call) {
    openssh::LongOptions flags = call.long_options;
    std::erase_if(flags, [](const auto& flag) { return flag.is_template() && !ansible::is_plugin_flag(flag.name); });
    return flags;
}

config::Config config_of(const Call& call) {
    return config::read_config(rendered_flags(call), call);
}

// HOST.ENVIRONMENT becomes HOST and --env.
Call with_environment(Call call) {
    std::string host = openssh::host_of(call);
    const std::string name = take_environment(host, rendered_flags(call), call);
    if (name.empty()) return call;
    call = openssh::with_host(std::move(call), host);
    call.long_options.push_back({"env", name});
    return call;
}

// On a connection of its own ssh prints the line, once it has logged in: under an exec'd gcloud only it knows the user.
openssh::Options greeting(const Call& call, const gce::Vm& vm) {
    const bool is_a_login = call.tool == openssh::Tool::ssh && call.operands.size() == 1 &&
                            !openssh::has_letter(call, "fNOqTW") && !openssh::first_value(call, "remotecommand") &&
                            !openssh::first_value(call, "localcommand");
    if (!is_a_login || !os::is_terminal(0) || !os::is_terminal(1)) return {};
    return {openssh::keyword("PermitLocalCommand", "yes"),
            openssh::keyword("LocalCommand", "echo " + shell_quote("iapssh: " + vm.label() + " as %r"))};
}

os::Command command_for(Context& context, const Call& call, std::vector<os::Command>* plan) {
    const ansible::Inventory& inventory = context.inventory;
    const bool by_hand = !inventory.run && !inventory.embedding;
    // A direct host keeps its ProxyCommand, whatever that says.
    if (resolve::matches(context.settings.direct, openssh::host_of(call))) {
        resolve::require_host(openssh::host_of(call));
        return openssh::command_for(call);
    }

    const bool has_templates = !call.templated.empty() || rendered_flags(call).size() < call.long_options.size() ||
                               is_template(openssh::first_value(call, "proxycommand").value_or(""));
    if (has_templates && openssh::control_operation(call) && inventory.run) {
        return control_by_use(call, inventory.run->process, plan != nullptr);
    }
    if (by_hand) {
        require_keys(call, !gce::parse_qualified(openssh::host_of(call)) &&
                               openssh::find_option(context.flags, "project") == nullptr);
    }
    Deadline deadline = context.deadline_for(call);
    const bool may_choose = by_hand && !inventory.plugin_vars && call.tool == openssh::Tool::ssh;
    const resolve::Target target =
        may_choose ? resolve_or_choose(context, call, deadline) : context.resolver.resolve(call, deadline);
    if (target.direct) return openssh::command_for(call);
    session::ConnectOptions options = context.options_for(target);
    options.plan = plan;

    os::Command command;
    context.with_router(target, options, deadline, [&](session::Router& router, const resolve::Target& at) {
        using openssh::operator+;
        Call complete = at.call;
        complete.options = complete.options + greeting(call, at.vm);
        if (needs_clean_stderr(call)) complete.options.push_back(openssh::keyword("LogLevel", "ERROR"));
        command = router.connect(complete, at.vm);
        if (const auto& login = router.shared_login(); login && plan == nullptr && !greeting(call, at.vm).empty()) {
            print("iapssh: " + at.vm.label() + " as " + login->user + "\n");
        }
    });
    return command;
}

os::Command connect(const Call& given, std::vector<os::Command>* plan) {
    if (auto command = command_without_host(given)) return *command;
    const Call call = with_environment(given);
    std::optional<Heartbeat> heartbeat;
    if (call.tool == openssh::Tool::ssh && contains(call.operands.back(), "BECOME-SUCCESS-")) heartbeat.emplace();
    Context context(call.long_options, config_of(call));
    session::sweep_state();
    if (needs_clean_stderr(call)) log::hush();
    try {
        return command_for(context, call, plan);
    } catch (const Error& error) {
        // By hand, a first word that is no VM's name may be a mistyped subcommand.
        const bool may_be_a_typo = error.fault() == Fault::vm_missing || error.fault() == Fault::other;
        throw may_be_a_typo && !context.inventory.run ? error.hinting(subcommand_like(openssh::host_of(call))) : error;
    }
}

}  // namespace

void open_ahead(const Call& call) {
    if (command_without_host(call)) return;
    Context context(call.long_options, config_of(call));
    if (!context.settings.ahead) return;
    if (context.settings.log_file.empty()) log::configure("off", "");
    Deadline deadline = Deadline::for_one_try(context.clock);
    const resolve::Target target = context.resolver.resolve(call, deadline);
    if (target.direct) return;
    session::ConnectOptions options = context.options_for(target);
    session::Router(context.backend(target), context.runner, options, deadline).open_ahead(target.call, target.vm);
}

Outcome route(openssh::Tool tool, const Words& words) {
    Call call = parse_call(tool, words);
    const bool dry_run = std::erase_if(call.long_options, [](const auto& flag) { return flag.name == "dry-run"; }) > 0;
    if (!dry_run) return connect(call, nullptr);
    std::vector<os::Command> plan;
    plan.push_back(connect(call, &plan));
    for (const auto& command : plan) print(os::describe(command) + "\n");
    return 0;
}

}  // namespace iapssh::cli
