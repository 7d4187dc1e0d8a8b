// The close subcommand.
#include <algorithm>

#include "cli/connections.hpp"
#include "cli/terminal.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/cli/dispatch.hpp"
#include "iapssh/openssh/remote.hpp"
#include "iapssh/session/forwards.hpp"

namespace iapssh::cli {
namespace {

using session::Connection;

std::string label_of(const Connection& connection, const Words& forwards) {
    const session::Master& master = connection.master;
    if (master.vm.name == "?") return connection.socket().path();
    return printable((master.login.user.empty() ? "" : master.login.user + "@") + master.vm.label() +
                     (forwards.empty() ? "" : ", forwarding " + join(forwards, ", ")));
}

// Whether it has worked.
bool close_one(const std::string& label, const std::function<void()>& end) try {
    end();
    print("Closed " + label + "\n");
    return true;
} catch (const Error& error) {
    report(error.about(label));
    return false;
}

void ask_before_cutting(const std::vector<Connection>& connections) {
    Words busy;
    for (const auto& one : connections) {
        const auto is_work = [](const session::User& user) { return user.use != session::Use::forward; };
        if (one.retired || std::any_of(one.users.begin(), one.users.end(), is_work)) {
            busy.push_back(sformat("{} [{}]", label_of(one, {}), use_of(one)));
        }
    }
    if (busy.empty() || ask_person(sformat("In use: {}. Close, and cut what is running?", join_some(busy, 10)))) return;
    throw Error("nothing was closed", "--port ends one forward alone, and --yes skips the question");
}

bool close_connections(std::vector<Connection> connections) {
    // A forward that is still running would open the shared connection again.
    std::stable_partition(connections.begin(), connections.end(),
                          [](const Connection& one) { return one.master.kind == session::Master::Kind::listener; });
    bool worked = true;
    for (const auto& one : connections) {
        worked &= close_one(label_of(one, one.master.forwards), [&] { session::end_connection(one); });
    }
    return worked;
}

bool close_port(const std::vector<Connection>& connections, const std::string& port) {
    bool found = false;
    bool worked = true;
    for (const auto& one : connections) {
        for (const auto& forward : one.master.forwards) {
            if (session::local_port_of(forward) != port) continue;
            found = true;
            worked &= close_one(sformat("the forward {} of {}", printable(forward), label_of(one, {})),
                                [&] { session::end_forward(one, forward); });
        }
    }
    if (!found) print("No forward on port " + port + " to close.\n");
    return worked;
}

}  // namespace

int run_close(const Arguments& arguments) {
    Words ports;
    for (const auto& port : arguments.has("port") ? split(join(arguments.switches.at("port"), ","), ',') : Words{}) {
        append_new(ports, {std::to_string(openssh::require_port(port))});
    }
    const Chosen chosen = chosen_connections(arguments, "close");
    bool worked = !chosen.failed;
    for (const auto& port : ports) worked &= close_port(chosen.connections, port);
    if (ports.empty()) {
        if (!arguments.has("yes") && is_at_terminal()) ask_before_cutting(chosen.connections);
        if (chosen.connections.empty() && worked) print("No connection to close.\n");
        worked &= close_connections(chosen.connections);
    }
    return worked ? 0 : 1;
}

}  // namespace iapssh::cli
