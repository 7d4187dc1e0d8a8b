#include <set>

#include "base/json.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/cli/dispatch.hpp"

namespace iapssh::cli {
namespace {

constexpr std::ptrdiff_t sources_column = 4;

// An inventory that says where each VM is can be listed without Google, so this is never an error.
resolve::Host state_of(const resolve::Target& host, resolve::Resolver& resolver, Deadline& deadline,
                       std::set<std::string>& problems) {
    if (host.direct || host.vm.in_group()) return {.address = host.vm.name};
    try {
        const auto listed = resolver.instances(host.flags).listed(host.vm.project, host.vm.name, true, deadline);
        if (const resolve::Host* entry = listed.find(host.vm)) return *entry;
        listed.require_whole();
        return {.status = "MISSING"};
    } catch (const Error& error) {
        problems.insert("the status of VMs in " + host.vm.project + " is unknown: " + error.cause());
        return {.status = "UNKNOWN"};
    }
}

Words origins_of(const resolve::Target& target) {
    const resolve::Place& place = target.place;
    return {place.vm.origin, (target.vm.in_group() ? place.region : place.zone).origin, place.project.origin};
}

Words row_of(const resolve::Target& target, const resolve::Host& state) {
    if (target.direct) return {target.host.name, "-", "-", "-", "direct", "-", "-"};
    const Words from = origins_of(target);
    return {target.host.name,
            target.vm.name,
            target.vm.zone,
            target.vm.project,
            from[0] == from[1] && from[1] == from[2] ? from[0] : join(from, ", "),
            first_set({state.status, "-"}),
            first_set({state.address, "-"})};
}

boost::json::object json_of(const resolve::Target& target, const resolve::Host& state) {
    const resolve::Host& host = target.host;
    boost::json::object object = {{"host", host.name}, {"direct", target.direct}};
    object["groups"] = boost::json::array(host.groups.begin(), host.groups.end());
    if (target.direct) return object;
    const Words from = origins_of(target);
    object["vm"] = target.vm.name;
    object["zone"] = target.vm.zone;
    object["project"] = target.vm.project;
    object["from"] = {{"vm", from[0]}, {"zone", from[1]}, {"project", from[2]}};
    object["status"] = state.status;
    object["address"] = state.address;
    object["id"] = state.id;
    auto& labels = object["labels"].emplace_object();
    for (const auto& label : state.labels) labels[label.substr(0, label.find('='))] = label.substr(label.find('=') + 1);
    if (target.vm.in_group()) object["dest_group"] = target.vm.group;
    return object;
}

// Completion scripts expand these, and an inventory can hold anything.
int print_cached(Context& context, const Arguments& arguments) {
    Deadline deadline = context.deadline_for();
    Words names;
    std::set<std::string> groups;
    for (const auto& host : resolve::hosts_to_choose(context.resolver, context.flags, false, deadline)) {
        const std::string vm = host.vm().name;
        if (arguments.has("names")) append(names, {host.name, vm == host.name ? "" : vm});
        if (arguments.has("groups")) groups.insert(host.groups.begin(), host.groups.end());
    }
    names.insert(names.end(), groups.begin(), groups.end());
    std::erase_if(names, [](const std::string& name) { return !made_of(name, "._-:"); });
    for (const auto& name : names) print(name + "\n");
    return 0;
}

int print_names(Context& context, const Arguments& arguments) {
    std::set<std::string> groups;
    bool failed = false;
    for (const auto& [target, failure, word] : context.select(arguments.operands, resolve::PlainWord::any_host)) {
        failed = failed || failure;
        if (failure) report(failure->about(target.host.name));
        if (failure && !word.empty()) continue;
        if (arguments.has("names")) print(printable(target.host.name) + "\n");
        if (arguments.has("groups")) groups.insert(target.host.groups.begin(), target.host.groups.end());
    }
    for (const auto& group : groups) print(printable(group) + "\n");
    return failed ? 1 : 0;
}

}  // namespace

int run_ls(const Arguments& arguments) {
    const bool only_names = arguments.has("names") || arguments.has("groups");
    for (const char* other : {"json", "sources", "show-labels", "show-groups"}) {
        if (only_names && arguments.has(other)) refuse_idle_flag("ls with --names or --groups", other);
    }
    if (arguments.has("cached") && (!only_names || !arguments.operands.empty())) {
        throw Error("--cached goes with --names or --groups, and takes no pattern", "Leave it out", Fault::usage);
    }
    Context context(arguments.flags);
    if (arguments.has("cached")) return print_cached(context, arguments);
    if (only_names) return print_names(context, arguments);
    std::vector<resolve::Selected> hosts;
    try {
        hosts = context.select(arguments.operands, resolve::PlainWord::any_host);
    } catch (const Error&) {
        if (arguments.has("json")) print("[]\n");
        throw;
    }

    std::vector<Words> rows = {{"HOST", "VM", "ZONE", "PROJECT", "FROM", "STATUS", "ADDRESS"}};
    const auto add_columns = [&](const Words& groups, const Words& labels) {
        if (arguments.has("show-groups")) rows.back().push_back(first_set({join(groups, ","), "-"}));
        if (arguments.has("show-labels")) rows.back().push_back(first_set({join(labels, ","), "-"}));
    };
    add_columns({"GROUPS"}, {"LABELS"});
    boost::json::array list;
    Deadline deadline = context.deadline_for();
    std::set<std::string> problems;
    bool failed = false;
    const bool with_sources = arguments.has("sources") || !os::is_terminal(1);
    for (const auto& [target, failure, word] : hosts) {
        const resolve::Host& host = target.host;
        failed = failed || failure;
        if (!failure) {
            const resolve::Host state = state_of(target, context.resolver, deadline, problems);
            rows.push_back(row_of(target, state));
            add_columns(host.groups, state.labels);
            list.push_back(json_of(target, state));
        } else if (word.empty()) {
            rows.push_back({host.name, "?", "?", "?", failure->cause(), "?", with_sources ? "?" : failure->cause()});
            add_columns(host.groups, {});
            list.push_back(boost::json::object{{"host", host.name}, {"error", failure->what()}});
        } else {
            report(*failure);
        }
    }
    for (auto& row : rows) {
        if (!with_sources) row.erase(row.begin() + sources_column);
    }
    print(arguments.has("json") ? boost::json::serialize(list) + "\n" : rows.size() > 1 ? table(rows) : "");
    for (const auto& problem : problems) log::warn(problem);
    return failed ? 1 : 0;
}

}  // namespace iapssh::cli
