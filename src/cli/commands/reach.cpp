#include "cli/commands/reach.hpp"

#include <algorithm>

#include "iapssh/ansible/project.hpp"
#include "iapssh/base/format.hpp"

namespace iapssh::cli {

std::string Reach::text() const {
    const std::string hosts =
        sources.empty() ? "the VMs"
                        : sformat("the hosts of the {}inventory {}", is_default ? "default " : "", join(sources, ", "));
    const std::string where =
        projects.empty() ? "" : sformat(" in the project{} {}", projects.size() > 1 ? "s" : "", join(projects, ", "));
    return printable(hosts + where + (problem.empty() ? "" : " (" + problem + ")"));
}

Reach reach_of(Context& context) {
    const ansible::Inventory& inventory = context.inventory;
    Reach reach{.is_default = !inventory.chosen};
    for (const auto& source : inventory.sources) reach.sources.push_back(ansible::shown(source, inventory.config));
    try {
        const std::vector<resolve::Host> hosts = context.catalog.all_hosts(false);
        if (const auto summary = context.catalog.summary()) {
            reach.problem = first_set({summary->unread, hosts.empty() ? "the inventory has no hosts" : ""});
        }
        if (hosts.empty()) reach.projects = {context.resolver.common_project().value};
        for (const auto& host : hosts) {
            try {
                const resolve::Target target = context.resolver.locate({.operands = {host.name}}, host);
                if (!target.direct) append_new(reach.projects, {target.vm.project});
            } catch (const Error& error) {
                reach.problem = first_set({reach.problem, host.name + " is refused: " + error.cause()});
            }
        }
    } catch (const Error& error) {
        reach.problem = first_set({reach.problem, error.cause()});
    }
    std::sort(reach.projects.begin(), reach.projects.end());
    return reach;
}

}  // namespace iapssh::cli
