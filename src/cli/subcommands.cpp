#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "iapssh/base/version.hpp"

namespace iapssh::cli {

const std::vector<Subcommand>& subcommands() {
    static const std::vector<Subcommand> table = {
        {"init",
         "[FILE]",
         "Set ansible.cfg up for iapssh, with any settings that are given",
         "iapssh init --tunnel=native",
         {{"plugin", "write or update the connection plugin, which sees play variables and vaults (default)"},
          {"no-plugin", "leave the connection plugin out"},
          {"mitogen", "also run plays with Mitogen, which must be installed"},
          {"dry-run", "show the change and write nothing"}},
         run_init,
         FlagReach::call},
        {"doctor",
         "[PATTERN...]",
         "Check the set-up and each link to each host, and name the broken one",
         "iapssh doctor web-1",
         {{"all", "check every host of the inventory"},
          {"json", "print JSON"},
          {"permissions", "list the IAM permissions that are checked, and when each is needed"}},
         run_doctor,
         FlagReach::login},
        {"ls",
         "[PATTERN...]",
         "List hosts with their VM, zone, project, status and address",
         "iapssh ls 'web-*'",
         {{"json", "print JSON"},
          {"sources", "on a terminal too, show where each VM, zone and project came from"},
          {"show-labels", "add a column of each VM's labels"},
          {"show-groups", "add a column of each host's groups"},
          {"names", "print only the hosts' names"},
          {"groups", "print only their groups"},
          {"cached", "with those two, for completion: ask Google nothing, and add the VMs' names"}},
         run_ls,
         FlagReach::lookup},
        {"run",
         "PATTERN... -- COMMAND",
         "Run a command on these hosts, in parallel",
         "iapssh run role=web -- uptime",
         {{"forks", "how many hosts at a time (default: 64)", "N"},
          {"batch", "run N hosts, then the next N, and stop after a batch with a failure", "N"},
          {"timeout", "give each host this long, connecting included, then end its command", "TIME"},
          {"no-input,n", "give the command no input, and leave stdin unread"},
          {"fold", "print equal outputs once, under their hosts, at the end"},
          {"output-dir", "write each host's output to HOST.stdout and HOST.stderr there", "DIR"},
          {"json", "print a record for each host, at the end"},
          {"dry-run", "list the VMs and users, and run nothing"},
          {"yes", "do not ask about more than ten hosts, or more than one project"}},
         run_run,
         FlagReach::sharing},
        {"env",
         "[add|remove NAME]",
         "List environments, name this folder or a project as one, or forget one",
         "iapssh env add stage -i inventories/stage",
         {{"json", "print JSON"}, {"names", "print only their names"}},
         run_env,
         FlagReach::log},
        {"keys",
         "[PATTERN...]",
         "List where your key and the keys of jobs are enrolled, or remove them",
         "iapssh keys --remove dpeloy",
         {{"json", "print JSON"},
          {"remove", "remove your key for this user, or the key with this fingerprint", "USER|SHA256:..."},
          {"remove-old", "remove those of jobs that ended long ago"},
          {"yes", "do not ask"}},
         run_keys,
         FlagReach::login},
        {"status",
         "[PATTERN...]",
         "List the open connections and forwards, and what is using them",
         "iapssh status",
         {{"json", "print JSON"}},
         run_status,
         FlagReach::lookup},
        {"open",
         "PATTERN...",
         "Open the connections to these hosts, in parallel",
         "iapssh open --persist=1h 'web-*'",
         {{"calls", "for the plugin: in place of patterns, read ssh vectors from stdin and open ahead of them"}},
         run_open,
         FlagReach::sharing},
        {"close",
         "[PATTERN...]",
         "End the connections and forwards to these hosts, or all, with whatever runs over them",
         "iapssh close web-1",
         {{"port", "end only the forward that listens on this port of this machine", "PORT"},
          {"yes", "do not ask before a run or a command is cut"}},
         run_close,
         FlagReach::lookup},
        {"ssh-config",
         "[PATTERN...]",
         "Print Host blocks with which plain ssh, rsync and git reach the VMs",
         "iapssh ssh-config --wildcard > ~/.ssh/iapssh.conf",
         {{"wildcard",
           "print one block for every HOST.iap, which stays true. A word in place of patterns replaces 'iap'"},
          {"match", "for that block: look one host up for ssh"}},
         run_ssh_config,
         FlagReach::login},
        {"proxy",
         "HOST PORT",
         "Carry stdin and stdout to a port of a VM",
         "ssh -o ProxyCommand='iapssh proxy --ssh %h %p' web-1",
         {{"ssh", "the port is sshd's: try again if it drops the connection before its greeting"},
          {"dry-run", "print what would be run"}},
         run_proxy,
         FlagReach::tunnel},
        {"forward",
         "HOST PORTS...",
         "Listen on loopback for a VM's PORT or LOCAL:PORT, or for LOCAL:HOST:PORT behind it",
         "iapssh forward db-1 8080 15432:10.1.0.3:5432",
         {{"background,f", "return once the ports listen, and go on until 'iapssh close'"}},
         run_forward,
         FlagReach::login},
        {"version", "", "Print the version", "iapssh version", {}, run_version, FlagReach::log},
    };
    return table;
}

int run_version(const Arguments& /*arguments*/) {
    print(std::string("iapssh ") + version() + "\n");
    return 0;
}

const Subcommand* find_subcommand(const std::string& name) {
    for (const auto& subcommand : subcommands()) {
        if (subcommand.name == name) return &subcommand;
    }
    return nullptr;
}

std::string subcommand_like(const std::string& word) {
    Words names = {"help"};
    for (const auto& subcommand : subcommands()) names.emplace_back(subcommand.name);
    const Words near = has_word(names, word) ? Words{} : nearest(word, names);
    return near.empty() ? "" : "Did you mean 'iapssh " + near.front() + "'?";
}

}  // namespace iapssh::cli
