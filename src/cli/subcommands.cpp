#include "cli/subcommands.hpp"

#include <limits>

namespace iapssh::cli {
namespace {

constexpr std::size_t any = std::numeric_limits<std::size_t>::max();

}  // namespace

const std::vector<Subcommand>& subcommands() {
    static const std::vector<Subcommand> table = {
        {"init",
         "[FILE]",
         0,
         1,
         "Set the three executables in ansible.cfg, or create it",
         "iapssh init",
         {{"plugin", "also write or update the connection plugin, which sees play variables and vaults"},
          {"dry-run", "show the change and write nothing"}},
         run_init},
        {"doctor",
         "[HOST...]",
         0,
         any,
         "Check the set-up and each link to each host, and name the broken one",
         "iapssh doctor web-1",
         {{"all", "check every host of the inventory"},
          {"json", "print JSON"},
          {"permissions", "list the IAM permissions that are checked, and when each is needed"}},
         run_doctor},
        {"ls",
         "[PATTERN...]",
         0,
         any,
         "List hosts with their VM, zone and project, and where each came from",
         "iapssh ls 'web-*'",
         {{"json", "print JSON"}, {"names", "print only the names, from the cache if it has them"}},
         run_ls},
        {"status", "", 0, 0, "List the open connections", "iapssh status", {{"json", "print JSON"}}, run_status},
        {"open",
         "PATTERN...",
         0,
         any,
         "Open the connections to these hosts, in parallel",
         "iapssh open --persist=1h 'web-*'",
         {{"calls", "for the plugin: in place of patterns, read ssh vectors from stdin and open ahead of them"}},
         run_open},
        {"close",
         "[HOST...]",
         0,
         any,
         "End the connections to these hosts, or all, with whatever runs over them",
         "iapssh close web-1",
         {},
         run_close},
        {"ssh-config",
         "[PATTERN...]",
         0,
         any,
         "Print Host blocks with which plain ssh, rsync and git reach the VMs",
         "iapssh ssh-config > ~/.ssh/iapssh.conf",
         {},
         run_ssh_config},
        {"proxy",
         "HOST PORT",
         2,
         2,
         "Carry stdin and stdout to a port of a VM",
         "ssh -o ProxyCommand='iapssh proxy --ssh %h %p' web-1",
         {{"ssh", "the port is sshd's: try again if it drops the connection before its greeting"},
          {"dry-run", "print what would be run"}},
         run_proxy,
         true},
        {"forward",
         "HOST [LOCAL:]PORT",
         2,
         2,
         "Listen on loopback, and tunnel each connection to a port of a VM",
         "iapssh forward db-1 15432:5432",
         {},
         run_forward,
         true},
    };
    return table;
}

const Subcommand* find_subcommand(const std::string& name) {
    for (const auto& subcommand : subcommands()) {
        if (subcommand.name == name) return &subcommand;
    }
    return nullptr;
}

}  // namespace iapssh::cli
