// The status subcommand.
#include "base/json.hpp"
#include "cli/connections.hpp"
#include "cli/terminal.hpp"
#include "iapssh/base/format.hpp"

namespace iapssh::cli {

int run_status(const Arguments& arguments) {
    const Chosen chosen = chosen_connections(arguments, "status");
    const auto now = Clock().unix_seconds();
    std::vector<Words> rows = {
        {"VM", "ZONE", "PROJECT", "USER", "PORT", "ACCOUNT", "TUNNEL", "AGE", "USE", "FORWARDS"}};
    boost::json::array list;
    for (const auto& connection : chosen.connections) {
        const session::Master& master = connection.master;
        boost::json::array users;
        for (const auto& user : main_users(connection)) {
            users.push_back(boost::json::object{{"kind", name_of(user.use)}, {"process", user.id}});
        }
        const gce::Vm& vm = master.vm;
        const auto age = now - master.opened;
        rows.push_back({vm.name, vm.zone, vm.project, first_set({master.login.user, "-"}),
                        std::to_string(master.login.port), first_set({master.account, "-"}), master.tunnel,
                        age < 120 ? sformat("{}s", age) : sformat("{}m", age / 60), use_of(connection),
                        join(master.forwards, ", ")});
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
                                {"socket", connection.retired ? "" : connection.socket().path()},
                                {"retired", connection.retired.has_value()},
                                {"used_by", users},
                                {"forwards", boost::json::array(master.forwards.begin(), master.forwards.end())}});
    }
    if (arguments.has("json")) {
        print(boost::json::serialize(list) + "\n");
    } else {
        print(list.empty() ? "No connection is open.\n" : table(rows));
    }
    return chosen.failed ? 1 : 0;
}

}  // namespace iapssh::cli
