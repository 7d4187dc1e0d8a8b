#include "cli/call.hpp"
#include "cli/parallel.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/cli/run.hpp"
#include "iapssh/gce/api.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/session/commands.hpp"
#include "iapssh/session/retry.hpp"

namespace iapssh::cli {
namespace {

struct Block {
    resolve::Host host;
    Services* services = nullptr;
    std::string body{};
    bool enrolled = false;
    std::optional<Error> failure{};
};

// The ProxyCommand will run in any folder.
openssh::LongOptions with_absolute_paths(openssh::LongOptions flags) {
    for (auto& flag : flags) {
        const bool names_file = flag.name == "access-token-file" || flag.name == "credential-file-override";
        if (names_file && flag.value && !flag.value->empty()) {
            flag.value = os::absolute_path(*flag.value, os::current_folder());
        }
    }
    return flags;
}

void fill(Services& services, Block& block) {
    const gce::Vm& vm = block.host.vm;
    const openssh::Call call = complete_call({}, block.host, services.inventory, services.config.flags());
    const login::Login requested = login::requested_login(services.config, call);
    Deadline deadline(services.clock, Seconds(0));
    const login::Access access = session::retried(deadline, [&] {
        return services.access.read(gce::get_instance(services.client, vm, deadline), requested, deadline);
    });
    if (!access.beyond_native.empty()) {
        throw Error("plain ssh cannot log in with " + access.beyond_native, "Use 'iapssh HOST' for it");
    }
    if (access.login.user.empty()) {
        throw Error("OS Login has no account for you yet", "Run 'iapssh HOST true' once, then this again");
    }
    services.access.learn_host_keys(vm, access, deadline);
    block.enrolled = access.enrolled;
    const Words proxy = services.backend.proxy_command(vm, requested.port, services.deadline_for().wait());
    for (const auto& option :
         session::login_options(access.login, proxy) + openssh::transport_options(call) + session::keep_alive()) {
        std::string line = option.value.value_or("");
        block.body += "    " + line.replace(line.find('='), 1, " ") + "\n";
    }
}

}  // namespace

int run_ssh_config(const Arguments& arguments) {
    Services services(with_absolute_paths(arguments.flags));
    Deadline deadline = services.deadline_for();
    const auto hosts = services.resolver.hosts(arguments.operands, true, deadline);
    if (hosts.empty()) throw services.resolver.nothing_matches(arguments.operands);
    std::vector<Block> blocks;
    std::map<std::string, int> uses;
    for (const auto& host : hosts) {
        Block block{host};
        try {
            require_host(host.name);  // "*", "?" and "!" would make a pattern of it
            block.services = &services.for_host(host);
            block.host = block.services->resolver.settle(host, deadline);
        } catch (const Error& error) {
            block.failure = error;
        }
        ++uses[host.name];
        if (block.host.vm.name != host.name) ++uses[block.host.vm.name];
        if (!block.host.direct) blocks.push_back(std::move(block));
    }
    for_each_in_parallel(blocks.size(), [&](std::size_t index) {
        Block& block = blocks[index];
        try {
            if (!block.failure) fill(*block.services, block);
        } catch (const Error& error) {
            block.failure = error;
        }
    });

    int status = 0;
    Words not_enrolled;
    print("# Written by 'iapssh ssh-config'. Write it again when a VM is recreated.\n");
    for (auto& block : blocks) {
        const std::string& host = block.host.name;
        const std::string& name = block.host.vm.name;
        if (name == host && block.host.vm.from.name == resolve::from_list && uses[host] > 1) {
            block.failure = Error("several VMs have this name", "Choose one with --zone");
        }
        if (block.failure) {
            report(block.failure->about(host));
            status = 1;
            continue;
        }
        print(sformat("\nHost {}{}\n{}", host, name != host && uses[name] == 1 ? " " + name : "", block.body));
        if (!block.enrolled) not_enrolled.push_back(host);
    }
    if (!not_enrolled.empty()) {
        log::warn("your key is not enrolled for " + join_some(not_enrolled, 5) + "; 'iapssh HOST true' enrols it");
    }
    return status;
}

}  // namespace iapssh::cli
