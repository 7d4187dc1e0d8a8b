#include "base/json.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "iapssh/base/format.hpp"

namespace iapssh::cli {
namespace {

Words row_of(const resolve::Host& host) {
    if (host.direct) return {host.name, "-", "-", "-", "direct"};
    const bool alike = host.vm.from.name == host.vm.from.zone && host.vm.from.zone == host.vm.from.project;
    return {host.name, host.vm.name, host.vm.zone, host.vm.project,
            alike ? host.vm.from.name : join({host.vm.from.name, host.vm.from.zone, host.vm.from.project}, ", ")};
}

boost::json::object json_of(const resolve::Host& host) {
    boost::json::object object = {{"host", host.name}, {"direct", host.direct}};
    if (host.direct) return object;
    object["vm"] = host.vm.name;
    object["zone"] = host.vm.zone;
    object["project"] = host.vm.project;
    object["from"] = {{"vm", host.vm.from.name}, {"zone", host.vm.from.zone}, {"project", host.vm.from.project}};
    return object;
}

}  // namespace

int run_ls(const Arguments& arguments) {
    Services services(arguments.flags);
    Deadline deadline = services.deadline_for();
    const auto hosts = services.resolver.hosts(arguments.operands, !arguments.has("names"), deadline);
    if (arguments.has("names")) {
        Words names;
        for (const auto& host : hosts) {
            append(names, {host.name, host.vm.name == host.name ? "" : host.vm.name});
        }
        // Completion scripts expand these, and an inventory can hold anything.
        std::erase_if(names, [](const std::string& name) { return !made_of(name, "._-:"); });
        for (const auto& name : names) print(name + "\n");
        return 0;
    }

    std::vector<Words> rows = {{"HOST", "VM", "ZONE", "PROJECT", "FROM"}};
    boost::json::array list;
    bool failed = false;
    for (const auto& host : hosts) {
        try {
            const resolve::Host settled = services.for_host(host).resolver.settle(host, deadline);
            rows.push_back(row_of(settled));
            list.push_back(json_of(settled));
        } catch (const Error& error) {
            failed = true;
            rows.push_back({host.name, "?", "?", "?", error.cause()});
            list.push_back(boost::json::object{{"host", host.name}, {"error", error.what()}});
        }
    }
    if (arguments.has("json")) print(boost::json::serialize(list) + "\n");
    if (hosts.empty()) throw services.resolver.nothing_matches(arguments.operands);
    if (!arguments.has("json")) print(table(rows));
    return failed ? 1 : 0;
}

}  // namespace iapssh::cli
