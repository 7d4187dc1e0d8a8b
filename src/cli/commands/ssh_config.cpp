#include "cli/commands/ssh_config.hpp"

#include "cli/ssh/parse.hpp"
#include "cli/terminal.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/cli/dispatch.hpp"
#include "iapssh/gce/retry.hpp"
#include "iapssh/login/own_keys.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/processes.hpp"
#include "iapssh/session/commands.hpp"

namespace iapssh::cli {
namespace {

struct Block {
    resolve::Selected of;
    session::Backend* backend;
    std::string body{};
    bool lacks_key = false;
};

void fill(Context& context, Block& block) {
    const resolve::Target& target = block.of.target;
    session::Backend& backend = *block.backend;
    Deadline deadline(context.clock, Seconds(0));
    const login::Access access =
        gce::retried(deadline, [&] { return backend.reader.read(target.call, target.vm, deadline); });
    gce::retry(deadline, [&] { backend.reader.learn_host_keys(access, deadline); });
    const login::Standing& standing = access.standing;
    login::Login login = access.login;
    if (login::never_enrols(context.settings.enrol, target.call, target.vm)) {
        login = login::with_own_keys(login, login::requested_login(backend.config(), target.call).user);
    } else if (standing.certificates || standing.security_keys) {
        throw Error(sformat("a fixed block cannot log in with OS Login {}",
                            standing.certificates ? "certificates" : "security keys"),
                    "Use 'iapssh ssh-config --wildcard'");
    }
    if (login.user.empty()) {
        throw Error("OS Login has no account for you yet", "Run 'iapssh HOST true' once, then this again");
    }
    block.lacks_key = login.holds_until <= context.clock.unix_seconds();
    block.body = config_lines(backend, target, login, context.deadline_for().wait());
}

int print_fixed_blocks(const Arguments& arguments) {
    Context context(with_absolute_paths(arguments.flags));
    std::vector<Block> blocks;
    std::map<std::string, int> uses;
    const auto selected = context.select(arguments.operands, resolve::PlainWord::any_host);
    for (const auto& one : selected) {
        const resolve::Target& target = one.target;
        ++uses[target.host.name];
        if (target.vm.name != target.host.name) ++uses[target.vm.name];
        if (!target.direct) blocks.push_back({one, one.failure ? nullptr : &context.backend(target)});
    }
    os::for_each_in_parallel(blocks.size(), [&](std::size_t index) {
        resolve::Selected& one = blocks[index].of;
        try {
            resolve::require_host(one.target.host.name);  // "*", "?" and "!" would make a pattern of it
            if (!one.failure) fill(context, blocks[index]);
        } catch (const Error& error) {
            one.failure = error;
        }
    });

    int status = 0;
    Words not_enrolled;
    print("# Written by 'iapssh ssh-config'. Write it again when a VM is recreated, or use --wildcard.\n");
    for (auto& [of, backend, body, lacks_key] : blocks) {
        const std::string& host = of.target.host.name;
        const std::string& name = of.target.vm.name;
        if (name == host && !of.target.host.id.empty() && uses[host] > 1) {
            of.failure = Error("several VMs have this name", "Choose one with --zone");
        }
        if (of.failure) {
            report(of.failure->about(host));
            status = 1;
            continue;
        }
        print(sformat("\nHost {}{}\n{}", host, name != host && uses[name] == 1 ? " " + name : "", body));
        if (lacks_key) not_enrolled.push_back(host);
    }
    if (!not_enrolled.empty()) {
        log::warn("your key is not enrolled for " + join_some(not_enrolled, 5) + "; 'iapssh HOST true' enrols it");
    }
    return status;
}

}  // namespace

openssh::LongOptions with_absolute_paths(openssh::LongOptions flags) {
    for (auto& flag : flags) {
        const bool names_file = flag.name == "access-token-file" || flag.name == "credential-file-override";
        if (names_file && flag.value && !flag.value->empty()) {
            flag.value = os::absolute_path(*flag.value, os::current_folder());
        }
    }
    return flags;
}

Words for_any_environment(const Words& command, const std::string& ansible_config) {
    Words needed;
    for (const char* name : {"gcloud", "ansible-inventory", "python3"}) {  // gcloud is a script that looks for Python
        if (const auto path = os::find_program(name)) needed.push_back(os::parent_folder(*path));
    }
    Words folders;
    for (const auto& folder : split_list(os::env("PATH"), ":")) {
        if (has_word(needed, os::parent_folder(folder + "/program"))) append_new(folders, {folder});
    }
    Words words = {"env", std::string(os::folders_variable) + "=" + join(folders, ":")};
    if (!ansible_config.empty()) words.push_back("ANSIBLE_CONFIG=" + ansible_config);
    for (const std::string name : {"CLOUDSDK_CONFIG", "CLOUDSDK_PYTHON", "XDG_CONFIG_HOME"}) {
        if (!os::env(name).empty()) words.push_back(name + "=" + os::env(name));
    }
    append(words, command);
    return words;
}

std::string config_lines(session::Backend& backend, const resolve::Target& target, const login::Login& login,
                         Seconds wait, const openssh::Options& first) {
    using openssh::operator+;
    const Words proxy = for_any_environment(backend.proxy_command(target.vm, login.port, wait));
    std::string lines;
    for (const auto& option : first + session::login_options(login, proxy) + openssh::transport_options(target.call) +
                                  session::keep_alive()) {
        if (option.letter != 'o') continue;
        const std::string text = trim(option.value.value_or(""));
        lines += sformat("    {} {}\n", text.substr(0, text.find_first_of("= ")), openssh::parse_keyword(text).rest);
    }
    return lines;
}

int run_ssh_config(const Arguments& arguments) {
    if (arguments.has("wildcard")) return print_wildcard_block(arguments);
    return arguments.has("match") ? write_matched_host(arguments) : print_fixed_blocks(arguments);
}

}  // namespace iapssh::cli
