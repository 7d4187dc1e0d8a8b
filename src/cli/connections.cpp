#include "cli/connections.hpp"

#include <algorithm>
#include <tuple>

#include "iapssh/base/format.hpp"
#include "iapssh/cli/dispatch.hpp"
#include "iapssh/gce/retry.hpp"

namespace iapssh::cli {
namespace {

using session::Connection;

std::vector<Connection> open_connections() {
    std::vector<Connection> open = session::open_connections();
    const auto order = [](const Connection& one) {
        return std::tuple(one.master.vm.label(), one.retired.has_value(), one.master.forwards);
    };
    std::sort(open.begin(), open.end(), [&](auto& a, auto& b) { return order(a) < order(b); });
    return open;
}

// Whether `old` was the target's VM, before that was made again in another zone. Two that both exist are two VMs.
bool was_replaced(Context& context, const gce::Vm& old, const resolve::Target& target) try {
    if (old.project != target.vm.project || old.name != target.vm.name) return false;
    Deadline deadline = context.deadline_for();
    gce::retry(deadline, [&] { context.backend(target).get(old, deadline); });
    return false;
} catch (const Error& error) {
    return error.fault() == Fault::vm_missing;
}

// Hosts are resolved, not matched by name: another project's web-1 may be in use.
Chosen connections_to(const Words& patterns, const openssh::LongOptions& flags) {
    Context context(flags);
    Chosen chosen;
    std::multimap<std::string, resolve::Target> by_name;
    for (const auto& one : context.select(patterns, resolve::PlainWord::one_host)) {
        if (!one.failure) by_name.emplace(one.target.vm.name, one.target);
        if (one.failure) report(one.failure->about(one.target.host.name));
        chosen.failed = chosen.failed || one.failure;
    }
    for (auto& one : open_connections()) {
        const gce::Vm& vm = one.master.vm;
        const auto [first, last] = by_name.equal_range(vm.name);
        if (std::any_of(first, last, [&](auto& host) { return host.second.vm == vm; }) ||
            std::any_of(first, last, [&](auto& host) { return was_replaced(context, vm, host.second); })) {
            chosen.connections.push_back(std::move(one));
        }
    }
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

std::vector<session::User> main_users(const Connection& connection) {
    std::vector<session::User> users = connection.users;
    std::erase_if(users, [&](const session::User& user) {
        const int parent = os::inspect_process(user.id).value_or(os::Process{}).parent;
        return std::any_of(connection.users.begin(), connection.users.end(),
                           [&](auto& one) { return one.id == parent && one.use == user.use; });
    });
    return users;
}

std::string name_of(session::Use use) {
    return use == session::Use::run ? "run" : use == session::Use::forward ? "forward" : "command";
}

std::string use_of(const Connection& connection) {
    Words users;
    for (const auto& user : main_users(connection)) users.push_back(sformat("{} {}", name_of(user.use), user.id));
    if (connection.retired) return "retired" + (users.empty() ? "" : ": " + join_some(users, 3));
    return first_set({join_some(users, 3), connection.master.forwards.empty() ? "idle" : "forward"});
}

}  // namespace iapssh::cli
