// The close subcommand.
#include <algorithm>

#include "cli/connections.hpp"
#include "cli/terminal.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/os/sockets.hpp"
#include "iapssh/session/commands.hpp"
#include "iapssh/session/leases.hpp"

namespace iapssh::cli {
namespace {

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

int run_close(const Arguments& arguments) {
    Chosen chosen = chosen_connections(arguments, "close");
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
