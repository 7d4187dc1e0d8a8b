// The status and close subcommands.
#include <algorithm>
#include <set>

#include "base/json.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/cli/dispatch.hpp"
#include "iapssh/os/sockets.hpp"
#include "iapssh/session/commands.hpp"
#include "iapssh/session/leases.hpp"
#include "iapssh/session/sockets.hpp"

namespace iapssh::cli {
namespace {

struct Connection {
    session::Socket socket;
    session::Master master;
};

struct Chosen {
    std::vector<Connection> connections;
    bool failed = false;  // some host's VM is unknown
};

// One whose record cannot be read is there all the same.
std::vector<Connection> open_connections() {
    const session::Master unknown{"?", {"?", "?", "?"}, {.user = "?", .port = 0}, "?", "?", Clock().unix_seconds()};
    std::vector<Connection> open;
    for (const auto& socket : session::open_sockets()) open.push_back({socket, socket.master().value_or(unknown)});
    const auto order = [](const Connection& one) { return std::pair(one.master.vm.label(), one.master.forwards); };
    std::sort(open.begin(), open.end(), [&](auto& a, auto& b) { return order(a) < order(b); });
    return open;
}

// Hosts are resolved, not matched by name: another project's web-1 may be in use.
Chosen connections_to(const Words& patterns, const openssh::LongOptions& flags) {
    Context context(flags);
    Chosen chosen{open_connections()};
    std::set<std::string> paths;
    for (const auto& one : context.select(patterns, resolve::PlainWord::one_host)) {
        if (!one.failure) paths.insert(one.target.vm.path());
        if (one.failure) report(one.failure->about(one.target.host.name));
        chosen.failed = chosen.failed || one.failure;
    }
    std::erase_if(chosen.connections, [&](const Connection& one) { return !paths.contains(one.master.vm.path()); });
    return chosen;
}

bool names_hosts(const Arguments& arguments) {
    return !arguments.operands.empty() || openssh::find_option(arguments.flags, "env") != nullptr;
}

// Without a host, nothing is looked up. `filters` are the flags that narrow the list all the same.
Chosen all_connections(const openssh::LongOptions& flags, const Words& filters, const char* what) {
    if (!flags.empty()) config::read_settings_only(flags);  // sets the log up
    Chosen chosen{open_connections()};
    for (const auto& flag : flags) {
        if (reach_of_flag(flag.name) == FlagReach::log) continue;
        if (!has_word(filters, flag.name)) {
            warn_of_idle_flag(sformat("{} without a host", what), flag.name);
            continue;
        }
        std::erase_if(chosen.connections, [&](const Connection& one) {
            return flag.value != (flag.name == "zone" ? one.master.vm.zone : one.master.vm.project);
        });
    }
    return chosen;
}

// What went wrong, if it is still there.
std::optional<std::string> end_connection(const Connection& connection) {
    const std::string path = connection.socket.path();
    // Whoever closes a forward may want its port next.
    const auto ends_within = [&](int waits) {
        while (waits-- > 0 && os::socket_is_live(path)) Clock().sleep(Milliseconds(20));
        return !os::socket_is_live(path);
    };
    std::string words = "it does not end";
    try {
        if (connection.master.is_ssh) {
            words = first_set(
                {trim(os::Runner().run(session::control_command(path, "exit"), {.timeout = Seconds(1)}).err), words});
        } else {
            os::socket_answers(path);
        }
        if (ends_within(25)) return std::nullopt;
    } catch (const Error& error) {
        log::info(error.what());
    }
    session::kill_carrier(connection.socket);
    return ends_within(250) ? std::nullopt : std::optional(words);
}

std::string label_of(const Connection& connection) {
    const session::Master& master = connection.master;
    if (master.vm.name == "?") return connection.socket.path();
    return (master.login.user.empty() ? "" : master.login.user + "@") + master.vm.label() +
           (master.forwards.empty() ? "" : ", forwarding " + join(master.forwards, ", "));
}

}  // namespace

int run_status(const Arguments& arguments) {
    const bool by_host = names_hosts(arguments) || openssh::find_option(arguments.flags, "inventory") != nullptr;
    const Chosen chosen = by_host ? connections_to(arguments.operands, arguments.flags)
                                  : all_connections(arguments.flags, {"zone", "project"}, "status");
    const auto now = Clock().unix_seconds();
    std::vector<Words> rows = {{"VM", "ZONE", "PROJECT", "USER", "PORT", "ACCOUNT", "TUNNEL", "AGE", "FORWARDS"}};
    boost::json::array list;
    for (const auto& [socket, master] : chosen.connections) {
        const gce::Vm& vm = master.vm;
        const auto age = now - master.opened;
        rows.push_back({vm.name, vm.zone, vm.project, first_set({master.login.user, "-"}),
                        std::to_string(master.login.port), first_set({master.account, "-"}), master.tunnel,
                        age < 120 ? sformat("{}s", age) : sformat("{}m", age / 60), join(master.forwards, ", ")});
        list.push_back(
            boost::json::object{{"host", master.host},
                                {"vm", vm.name},
                                {"zone", vm.zone},
                                {"project", vm.project},
                                {"user", master.login.user},
                                {"port", master.login.port},
                                {"account", master.account},
                                {"tunnel", master.tunnel},
                                {"opened", format_utc(master.opened)},
                                {"socket", socket.path()},
                                {"forwards", boost::json::array(master.forwards.begin(), master.forwards.end())}});
    }
    if (arguments.has("json")) {
        print(boost::json::serialize(list) + "\n");
    } else {
        print(list.empty() ? "No connection is open.\n" : table(rows));
    }
    return chosen.failed ? 1 : 0;
}

int run_close(const Arguments& arguments) {
    Chosen chosen = !names_hosts(arguments) ? all_connections(arguments.flags, {}, "close")
                                            : connections_to(arguments.operands, arguments.flags);
    // A forward that is still running would open the shared connection again.
    std::stable_partition(chosen.connections.begin(), chosen.connections.end(),
                          [](const Connection& one) { return !one.master.is_ssh; });
    for (const auto& connection : chosen.connections) {
        session::tell_callers(connection.socket, Error("'iapssh close' has ended the connection", ""));
    }
    for (const auto& connection : chosen.connections) {
        if (const auto problem = end_connection(connection)) {
            print_error(sformat("iapssh: {}: cannot close: {}\n", label_of(connection), printable(*problem)));
            chosen.failed = true;
        } else {
            print("Closed " + printable(label_of(connection)) + "\n");
        }
    }
    if (chosen.connections.empty() && !chosen.failed) print("No connection to close.\n");
    return chosen.failed ? 1 : 0;
}

}  // namespace iapssh::cli
