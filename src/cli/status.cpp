#include <algorithm>

#include "base/json.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/session/sockets.hpp"

namespace iapssh::cli {

int run_status(const Arguments& arguments) {
    const auto now = Clock().unix_seconds();
    // A master whose record cannot be read is listed all the same.
    const session::Master unknown{"?", {"?", "?", "?"}, {.user = "?", .port = 0}, "?", "?", now};
    std::vector<std::pair<session::Master, std::string>> open;
    for (const auto& socket : session::open_sockets()) {
        open.emplace_back(socket.master().value_or(unknown), socket.path());
    }
    std::sort(open.begin(), open.end(), [](auto& a, auto& b) { return a.first.vm.label() < b.first.vm.label(); });

    std::vector<Words> rows = {{"VM", "ZONE", "PROJECT", "USER", "PORT", "ACCOUNT", "TUNNEL", "AGE"}};
    boost::json::array list;
    for (const auto& [master, socket] : open) {
        const gce::Vm& vm = master.vm;
        const auto age = now - master.opened;
        rows.push_back({vm.name, vm.zone, vm.project, master.login.user, std::to_string(master.login.port),
                        master.account, master.tunnel, age < 120 ? sformat("{}s", age) : sformat("{}m", age / 60)});
        list.push_back(boost::json::object{{"host", master.host},
                                           {"vm", vm.name},
                                           {"zone", vm.zone},
                                           {"project", vm.project},
                                           {"user", master.login.user},
                                           {"port", master.login.port},
                                           {"account", master.account},
                                           {"tunnel", master.tunnel},
                                           {"opened", format_utc(master.opened)},
                                           {"socket", socket}});
    }
    if (arguments.has("json")) {
        print(boost::json::serialize(list) + "\n");
    } else {
        print(open.empty() ? "No connection is open.\n" : table(rows));
    }
    return 0;
}

}  // namespace iapssh::cli
