#include <algorithm>

#include "cli/call.hpp"
#include "cli/route.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/os/sockets.hpp"
#include "iapssh/session/commands.hpp"
#include "iapssh/session/sockets.hpp"

namespace iapssh::cli {
namespace {

std::vector<session::Socket> sockets_to_close(const Arguments& arguments) {
    auto open = session::open_sockets();
    if (arguments.operands.empty()) {
        const auto narrows = [](const auto& flag) { return has_word({"zone", "project", "inventory"}, flag.name); };
        if (std::none_of(arguments.flags.begin(), arguments.flags.end(), narrows)) return open;
        throw Error("without a host, close ends every connection, whatever the flags say", "Name the hosts",
                    Fault::usage);
    }
    // Hosts are resolved, not matched by name: another project's web-1 may be in use.
    Services services(arguments.flags);
    Deadline deadline = services.deadline_for();
    Words paths;
    for (const auto& word : arguments.operands) {
        require_host(word);
        paths.push_back(find_host(services.for_word(word).resolver, word, deadline).vm.path());
    }
    std::erase_if(open, [&](const session::Socket& socket) {
        const auto master = socket.master();
        return !master || !has_word(paths, master->vm.path());
    });
    return open;
}

}  // namespace

int run_close(const Arguments& arguments) {
    const auto sockets = sockets_to_close(arguments);
    Words paths;
    for (const auto& socket : sockets) paths.push_back(socket.path());
    session::tell_callers(paths, Error("'iapssh close' has ended the connection", ""));
    int status = 0;
    for (const auto& socket : sockets) {
        const auto master = socket.master();
        const std::string label = master ? master->login.user + "@" + master->vm.label() : socket.path();
        const os::RunResult result =
            os::Runner().run(session::control_command(socket.path(), "exit"), {.timeout = Seconds(30)});
        if (result.status == 0 || !os::socket_is_live(socket.path())) {
            print("Closed " + label + "\n");
        } else {
            print_error(sformat("iapssh: {}: cannot close: {}\n", label, printable(trim(result.err))));
            status = 1;
        }
    }
    if (sockets.empty()) print("No connection to close.\n");
    return status;
}

}  // namespace iapssh::cli
