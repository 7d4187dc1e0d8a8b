#include "iapssh/session/connections.hpp"

#include <algorithm>
#include <csignal>

#include "base/record.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/processes.hpp"
#include "iapssh/os/sockets.hpp"
#include "iapssh/session/commands.hpp"
#include "iapssh/session/forwards.hpp"
#include "iapssh/session/mux.hpp"

namespace iapssh::session {
namespace {

// Removes the records of those that have ended on the way.
std::vector<Connection> retired_connections() {
    const os::Store store("retired");
    std::vector<Connection> found;
    for (const auto& name : os::list_folder(store.folder())) {
        if (contains(name, ".")) continue;  // it is being written
        auto one = record::decode<Connection>(store.get(name));
        if (one && one->is_open()) {
            std::erase_if(one->users, [](const User& user) { return !os::is_running(user.id, user.started); });
            found.push_back(*one);
        } else {
            store.erase(name);
        }
    }
    return found;
}

// One whose record cannot be read is there all the same.
Connection connection_at(const Socket& socket, const std::vector<Connection>& retired) {
    const Master unknown{"?", {"?", "?", "?"}, {.user = "?", .port = 0}, "?", "?", Clock().unix_seconds()};
    Connection connection{socket.name(), socket.master().value_or(unknown), users_of(socket), carrier_of(socket)};
    for (const auto& earlier : retired) {
        for (const User& user : earlier.users) {
            if (earlier.name == socket.name() && user.use == Use::command) std::erase(connection.users, user);
        }
    }
    return connection;
}

void note_retired(const Socket& socket) {
    auto process = process_of_master(socket);
    if (!process) return;
    Connection connection = connection_at(socket, retired_connections());
    std::erase_if(connection.users, [](const User& user) { return user.use == Use::run; });
    if (connection.carrier) connection.carrier->argv.clear();
    process->argv.clear();  // a command line may hold a secret
    connection.retired = process;
    os::Store("retired").try_put(std::to_string(process->id), record::encode(connection));
}

// What it has complained of.
std::string ask_ssh(const Socket& socket, const std::string& operation, const openssh::Options& options, int seconds) {
    return trim(
        os::Runner().run(control_command(socket.path(), operation, options), {.timeout = Seconds(seconds)}).err);
}

// It hangs up once the port is free. Without a port, it ends.
void ask_listener(const Socket& socket, const std::string& port) {
    if (const auto listener = os::send_to(socket.path(), port + "\n")) os::can_be_read(listener.get(), 5000);
}

}  // namespace

bool Connection::is_open() const {
    return retired ? os::is_running(retired->id, retired->started) : os::socket_is_live(socket().path());
}

std::vector<Connection> open_connections() {
    const std::vector<Connection> retired = retired_connections();
    std::vector<Connection> all;
    for (const auto& socket : open_sockets()) all.push_back(connection_at(socket, retired));
    all.insert(all.end(), retired.begin(), retired.end());
    return all;
}

void note_control(const Socket& socket, const openssh::Call& call) {
    const auto operation = openssh::control_operation(call);
    if (operation == "stop") note_retired(socket);
    if (operation == "cancel") socket.change_forwards({}, listed_forwards(call));
    if (operation == "forward") {
        socket.change_forwards(listed_forwards(call), {});
        socket.note_forwards();
    }
}

void end_connection(const Connection& connection) {
    const auto ends_within = [&](int waits) {
        while (waits-- > 0 && connection.is_open()) Clock().sleep(Milliseconds(20));
        return !connection.is_open();
    };
    const auto signal = [](const std::optional<os::Process>& process, int number) {
        if (process && os::is_running(process->id, process->started)) ::kill(process->id, number);
    };
    tell(connection.users, Error("'iapssh close' has ended the connection", ""));
    signal(connection.retired, SIGTERM);
    std::string words;
    try {
        if (connection.master.kind == Master::Kind::listener) {
            ask_listener(connection.socket(), "");
        } else if (!connection.retired) {
            words = ask_ssh(connection.socket(), "exit", {}, 1);
        }
        if (ends_within(25)) return;
    } catch (const Error& error) {
        words = error.cause();
    }
    signal(connection.carrier, SIGKILL);
    signal(connection.retired, SIGKILL);
    if (!ends_within(250)) throw Error("cannot close: " + first_set({words, "it does not end"}), "");
}

void end_forward(const Connection& connection, const std::string& forward) {
    const Socket socket = connection.socket();
    const Master& master = connection.master;
    // An earlier call may have ended its others.
    if (master.kind != Master::Kind::ssh && socket.master().value_or(master).forwards == Words{forward}) {
        return end_connection(connection);
    }
    if (connection.retired) {
        throw Error("cannot close: a retired connection ends only as a whole", "Run 'iapssh close HOST'");
    }
    if (master.kind == Master::Kind::listener) {
        ask_listener(socket, local_port_of(forward));
        if (has_word(socket.master().value_or(master).forwards, forward)) throw Error("cannot close: no answer", "");
        return;
    }
    const std::string words = ask_ssh(socket, "cancel", {{forward.at(1), forward.substr(3)}}, 5);
    socket.change_forwards({}, {forward});
    if (!words.empty()) throw Error("cannot close: " + words, "");
}

}  // namespace iapssh::session
