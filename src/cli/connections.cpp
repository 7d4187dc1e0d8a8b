#include "cli/connections.hpp"

#include <algorithm>
#include <set>

#include "iapssh/base/format.hpp"
#include "iapssh/cli/dispatch.hpp"

namespace iapssh::cli {
namespace {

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

// Without a host, nothing is looked up.
Chosen all_connections(const openssh::LongOptions& flags, const char* subcommand) {
    if (!flags.empty()) config::read_settings_only(flags);  // sets the log up
    std::map<std::string, Words> wanted;
    for (const auto& flag : flags) {
        if (reach_of_flag(flag.name) == FlagReach::log) continue;
        if (flag.name != "zone" && flag.name != "project") {
            refuse_idle_flag(sformat("{} without a host", subcommand), flag.name);
        }
        for (const auto& value : split(flag.value.value_or(""), ',')) {
            gcloud::Flags().add({flag.name, value});  // throws on one of the wrong shape
            wanted[flag.name].push_back(value);
        }
    }
    const auto admits = [&](const char* name, const std::string& value) {
        return !wanted.contains(name) || has_word(wanted.at(name), value);
    };
    Chosen chosen{open_connections()};
    std::erase_if(chosen.connections, [&](const Connection& one) {
        return !admits("zone", one.master.vm.zone) || !admits("project", one.master.vm.project);
    });
    return chosen;
}

}  // namespace

Chosen chosen_connections(const Arguments& arguments, const char* subcommand) {
    const bool by_host = !arguments.operands.empty() || openssh::find_option(arguments.flags, "env") != nullptr ||
                         openssh::find_option(arguments.flags, "inventory") != nullptr;
    return by_host ? connections_to(arguments.operands, arguments.flags) : all_connections(arguments.flags, subcommand);
}

}  // namespace iapssh::cli
