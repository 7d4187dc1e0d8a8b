#include "cli/ssh/choose.hpp"

#include <set>

#include "cli/terminal.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/openssh/intent.hpp"
#include "iapssh/resolve/patterns.hpp"

namespace iapssh::cli {
namespace {

bool names_group(Context& context, const std::string& word) try {
    if (context.inventory.sources.empty() || gce::parse_qualified(word)) return false;
    const Words groups = context.catalog.summary().value_or(resolve::Summary{}).groups;
    const auto meaning = resolve::meaning_of({word}, context.catalog.all_hosts(false), groups);
    return meaning == resolve::Meaning::group || meaning == resolve::Meaning::all;
} catch (const Error& error) {
    log::info(error.what());
    return false;
}

// Nothing for a group. A VM of the same name comes first.
std::optional<resolve::Target> as_one_host(Context& context, const openssh::Call& call, Deadline& deadline) {
    const std::string word = openssh::host_of(call);
    resolve::Target target;
    try {
        target = context.resolver.resolve(call, deadline);
    } catch (const Error&) {
        if (!names_group(context, word)) throw;
        return std::nullopt;
    }
    // Where project and zone are given for any host, every word resolves.
    const bool is_sure = target.host.is_listed || target.was_listed || target.direct ||
                         openssh::find_option(context.flags, "zone") != nullptr || target.vm.in_group();
    if (is_sure || !names_group(context, word)) return target;
    const auto listed = context.resolver.instances(target.flags).listed_if_allowed(target.vm, deadline);
    return !listed || listed->find(target.vm) != nullptr ? std::optional(target) : std::nullopt;
}

std::size_t ask_which(const std::string& word, const std::vector<resolve::Selected>& hosts) {
    Words names;
    std::vector<Words> rows = {{"", "HOST", "VM", "ZONE", "PROJECT"}};
    for (const auto& [target, failure, typed] : hosts) {
        names.push_back(target.host.name);
        rows.push_back({std::to_string(rows.size()), target.host.name, failure ? "?" : target.vm.name, target.vm.zone,
                        target.vm.project});
    }
    if (!os::is_terminal(0) || !os::can_prompt()) {
        throw Error(sformat("{} fits {} hosts: {}", word, hosts.size(), join_some(names, 50)),
                    "Name one, or use 'iapssh run' for all");
    }
    const std::string answer = ask_for_line(sformat("{}Which one? [1-{}] ", table(rows), hosts.size()));
    const auto number = static_cast<std::size_t>(parse_count(answer).value_or(0));
    if (number < 1 || number > hosts.size()) throw Error("no host was chosen", "Type its number", Fault::usage);
    return number - 1;
}

}  // namespace

resolve::Target resolve_or_choose(Context& context, const openssh::Call& call, Deadline& deadline) {
    const std::string word = openssh::host_of(call);
    if (!resolve::is_pattern(word)) {
        if (auto target = as_one_host(context, call, deadline)) return std::move(*target);
    }
    std::vector<resolve::Selected> hosts;
    std::set<Words> seen;
    for (auto& one : context.select({word}, resolve::PlainWord::one_vm)) {
        const resolve::Target& target = one.target;
        if (one.failure && !one.word.empty()) throw Error(*one.failure);
        const Words login = {target.vm.path(), openssh::user_of(target.call),
                             std::to_string(openssh::port_of(target.call).value_or(22))};
        if (!target.direct && (one.failure || seen.insert(login).second)) hosts.push_back(std::move(one));
    }
    if (hosts.empty()) throw Error("those hosts are all outside IAP", "Reach them with Ansible or plain ssh");
    const auto& [target, failure, typed] = hosts[hosts.size() == 1 ? 0 : ask_which(word, hosts)];
    if (failure) throw failure->about(target.host.name);
    deadline.restart();
    openssh::Call chosen = call;
    chosen.operands.front() = target.host.name;
    return context.resolver.resolve(chosen, target.host, deadline);
}

}  // namespace iapssh::cli
