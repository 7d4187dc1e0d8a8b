// ssh reads its configuration line by line. So a "Match exec" can write the file that the next line includes, and ssh
// gets the VM's id, the user and any certificate as they are at that moment.
#include "cli/commands/reach.hpp"
#include "cli/commands/ssh_config.hpp"
#include "cli/ssh/parse.hpp"
#include "cli/terminal.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/base/quoting.hpp"
#include "iapssh/config/environments.hpp"
#include "iapssh/openssh/intent.hpp"
#include "iapssh/openssh/user_config.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/processes.hpp"

namespace iapssh::cli {
namespace {

// ssh reads them all for each connection. Each is for one ssh, and of no use once that has ended.
void remove_stale_files(const std::string& folder) {
    for (const auto& name : os::list_folder(folder)) {
        if (!name.starts_with("iapssh-") || !name.ends_with(".conf")) continue;
        const Words parts = split(name.substr(0, name.size() - 5), '-');
        if (parts.size() != 3 || !os::is_running(static_cast<int>(parse_count(parts[1]).value_or(0)), parts[2])) {
            os::remove_path(folder + "/" + name);
        }
    }
}

// An ending that is an environment's name means that environment, as it does for iapssh itself.
void follow_environment(const std::string& suffix, openssh::LongOptions& flags) {
    const auto known = config::read_environments();
    if (std::none_of(known.begin(), known.end(), [&](auto& one) { return one.name == suffix; })) return;
    if (openssh::find_option(flags, "inventory") != nullptr &&
        config::read_config(flags).inventory.sources != config::read_config({{"env", suffix}}).inventory.sources) {
        throw Error("'" + suffix + "' could mean that inventory, or the environment of that name",
                    "Leave -i out, or choose another ending", Fault::usage);
    }
    std::erase_if(flags, [](const auto& flag) { return flag.name == "inventory"; });
    flags.push_back({"env", suffix});
}

// The ssh whose "Match exec" this is. It runs a shell, which may have exec'd us.
os::Process asking_ssh() {
    auto process = os::inspect_process(os::parent_id());
    if (process && process->argv.size() == 3 && process->argv[1] == "-c") {
        process = os::inspect_process(process->parent);
    }
    if (!process) throw Error("cannot tell which ssh is asking", "Mount /proc");
    return *process;
}

// Its call, with all that ssh_config adds to it and that decides whether it can share a connection. Nothing if that
// cannot be told, as for an ssh that has changed its title.
std::optional<openssh::Call> call_of(const os::Process& ssh, const std::string& host, os::Runner& runner) try {
    if (ssh.argv.empty()) return std::nullopt;
    openssh::Call call =
        openssh::parse(openssh::Tool::ssh, {ssh.argv.begin() + 1, ssh.argv.end()}, [](auto&) { return false; });
    if (lower(openssh::host_of(call)) != lower(host)) return std::nullopt;
    openssh::Call question = call;
    question.operands.resize(1);
    std::erase_if(question.options,
                  [](const openssh::Option& option) { return contains("OsZ", std::string(1, option.letter)); });
    const Words lines = split_list(openssh::effective_options(question, runner, os::folder_of(ssh.id)), "\n");
    for (const auto& line : lines) {
        const openssh::Keyword found = openssh::parse_keyword(line);
        const bool counts =
            has_word({"forwardagent", "forwardx11", "localforward", "remoteforward", "dynamicforward"}, found.name);
        if (counts && found.value != "no") call.options.push_back({'o', line});
    }
    return call;
} catch (const Error&) {
    return std::nullopt;
}

// Ours, with the command of ssh's and those of its options that a connection is chosen by.
openssh::Call shaped_like(openssh::Call ours, const openssh::Call& theirs) {
    using openssh::operator+;
    ours.operands.insert(ours.operands.end(), theirs.operands.begin() + 1, theirs.operands.end());
    openssh::Options options = openssh::session_options(theirs);
    // Their relative paths start in another folder.
    std::erase_if(options, [](const openssh::Option& option) { return option.letter == 'F' || option.letter == 'O'; });
    ours.options = ours.options + options +
                   openssh::Options{openssh::keyword("StrictHostKeyChecking", openssh::host_key_checking(theirs))};
    return ours;
}

}  // namespace

int print_wildcard_block(const Arguments& arguments) {
    openssh::LongOptions flags = arguments.flags;
    const auto* chosen = openssh::find_option(flags, "env");
    std::string suffix =
        first_set({first_set(arguments.operands), chosen != nullptr ? chosen->value.value_or("") : "", "iap"});
    suffix.erase(0, suffix.find_first_not_of("*."));
    if (arguments.operands.size() > 1 || arguments.has("match") || !made_of(suffix, "-_")) {
        throw Error("--wildcard takes one word for the names to end in, such as 'prod'",
                    "See 'iapssh ssh-config --help'", Fault::usage);
    }
    if (chosen == nullptr && !arguments.operands.empty()) follow_environment(suffix, flags);
    Context context(flags);
    const bool in_environment = !context.settings.env.empty();
    context.common_backend();  // checks the flags now, and not at each connection
    const std::string folder = os::absolute_path(os::home_folder() + "/.ssh/iapssh.d", os::current_folder());
    Words words = for_any_environment({os::own_executable(), "ssh-config", "--match"},
                                      in_environment ? "" : context.inventory.config.path);
    for (const auto& flag : flags) words.push_back(flag.word());
    append(words, {"--", folder});
    const std::string command =
        (in_environment ? "" : ssh_proxy_command({"cd", os::current_folder()}) + " && ") + ssh_proxy_command(words);
    if (command.find_first_of("\"\\") != std::string::npos || folder.find_first_of("*?[$%") != std::string::npos) {
        throw Error("ssh_config cannot hold the quote, backslash or wildcard in: " + command,
                    "Run this in another folder, or without that flag");
    }
    const std::string meaning =
        (in_environment ? "the environment " + context.settings.env : "the folder " + os::current_folder()) + ": now " +
        reach_of(context).text();
    // The last two lines keep a name that was not found from DNS. "Host" would let one in capitals through.
    // A shell gets the user and the host, which may come from a repository's submodules. Only a quote could end theirs.
    print(
        sformat("# Written by 'iapssh ssh-config --wildcard'. 'ssh HOST.{0}' reaches {1}.\n"
                "Match originalhost \"*.{0},!*'*\" user \"*,!*'*\" exec \"{2} '%r@%n' %p\"\n"
                "    Include \"{3}/*.conf\"\n"
                "Match originalhost \"*.{0}\"\n"
                "    ProxyCommand false\n",
                suffix, meaning, command, folder));
    if (!os::is_terminal(1)) print_error(sformat("iapssh: 'ssh HOST.{}' will reach {}.\n", suffix, meaning));
    return 0;
}

int write_matched_host(const Arguments& arguments) {
    if (arguments.operands.size() != 3) {
        throw Error("usage: iapssh ssh-config --match FOLDER USER@HOST.SUFFIX PORT", "It is for the wildcard block",
                    Fault::usage);
    }
    if (!os::env(openssh::asking_variable).empty()) return 1;
    const std::string& folder = arguments.operands[0];
    const openssh::Remote asked = openssh::parse_destination(arguments.operands[1]);
    resolve::require_host(asked.host);
    login::require_user_name(asked.user);

    Context context(with_absolute_paths(arguments.flags));
    const os::Process ssh = asking_ssh();
    const auto its_call = call_of(ssh, asked.host, context.runner);
    if (its_call && openssh::first_value(*its_call, "proxycommand")) return 1;  // ssh would not use ours
    const std::string word = asked.host.substr(0, asked.host.rfind('.'));
    context.resolver.ignore_ssh_config();
    openssh::Call question = resolve::call_to(word);
    // ssh's default user is the name in passwd, whatever $USER says. The inventory's user and port replace the
    // defaults.
    if (asked.user != os::account_name() || (its_call && !openssh::user_of(*its_call).empty())) {
        question.options.push_back({'l', asked.user});
    }
    if (openssh::require_port(arguments.operands[2]) != 22 || (its_call && openssh::port_of(*its_call))) {
        question.options.push_back({'p', arguments.operands[2]});
    }
    Deadline deadline = context.deadline_for();
    const resolve::Target target = context.resolver.resolve(question, deadline);
    if (target.direct) throw Error("it is a direct host, which has no tunnel", "Leave the ending out").about(word);

    session::ConnectOptions options = context.options_for(target);
    const openssh::Call call = its_call.value_or(openssh::Call{.operands = {word}});
    // These connect to nothing.
    std::vector<os::Command> unused;
    if (openssh::has_letter(call, "GOZ")) options.plan = &unused;
    // What it says of its own connection comes before our lines, and holds.
    options.reuse = options.reuse && !openssh::has_letter(call, "MS") && !openssh::first_value(call, "controlpath") &&
                    !openssh::first_value(call, "userknownhostsfile");
    std::string lines;
    context.with_router(target, options, deadline, [&](session::Router& router, const resolve::Target& at) {
        const auto [login, control] = router.prepare(shaped_like(at.call, call), at.vm, ssh);
        lines = config_lines(context.backend(at), at, login, deadline.wait(), control.options());
    });
    os::make_folders(folder);
    remove_stale_files(folder);
    // Another ssh may be asking for the same name in another project just now. Its shell may be any, and sh is ours.
    os::write_atomically(sformat("{}/iapssh-{}-{}.conf", folder, ssh.id, ssh.started),
                         sformat("Match originalhost {} user {} exec \"exec /bin/sh -c 'test $PPID = {}'\"\n{}",
                                 asked.host, asked.user, ssh.id, lines));
    return 0;
}

}  // namespace iapssh::cli
