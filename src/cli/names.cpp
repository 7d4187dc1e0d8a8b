#include "cli/names.hpp"

#include <algorithm>
#include <set>

#include "cli/context.hpp"
#include "iapssh/ansible/plugin.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/config/environments.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/sockets.hpp"
#include "iapssh/resolve/patterns.hpp"

namespace iapssh::cli {
namespace {

// None if the inventory cannot be read, since the word then reached nothing.
std::vector<resolve::Host> entries_in(const ansible::Inventory& inventory, const std::string& word) {
    Clock clock;
    os::Runner runner;
    try {
        return resolve::Catalog(inventory, runner, clock).hosts_for(word, resolve::Catalog::Again::never);
    } catch (const Error& error) {
        log::info(error.what());
        return {};
    }
}

bool is_in_environment(const std::string& host, const std::string& name, openssh::LongOptions flags) {
    flags.push_back({"env", name});
    const config::Config there = config::read_config(flags);
    return !there.project.empty() || !entries_in(there.inventory, host).empty();
}

}  // namespace

std::string take_environment(std::string& word, const openssh::LongOptions& flags, const openssh::Call& call) {
    const std::string host = after_last(word, '@');
    std::string ending = after_last(host, '.');
    const bool has_plugin =
        std::any_of(flags.begin(), flags.end(), [](auto& flag) { return ansible::is_plugin_flag(flag.name); });
    if (ending == host || has_plugin || gce::parse_qualified(host) || os::is_address(host) ||
        !os::exists(config::environments_path()) || ansible::find_calling_run() ||
        ansible::find_embedding_program(call)) {
        return {};
    }
    const std::string bare = host.substr(0, host.size() - ending.size() - 1);
    std::optional<Error> unreadable;
    try {
        const auto known = config::read_environments();
        if (std::none_of(known.begin(), known.end(), [&](auto& one) { return one.name == ending; })) return {};
    } catch (const Error& error) {
        unreadable = error;
    }
    std::optional<config::Config> here;
    try {
        here = config::read_config(flags);
    } catch (const Error& error) {
        log::info(error.what());
    }
    if (here && resolve::matches(here->settings.direct, host)) return {};
    const bool is_here = here && !entries_in(here->inventory, host).empty();
    if (unreadable && !is_here) throw Error(*unreadable);
    if (is_here && (unreadable || !here->settings.env.empty() || !is_in_environment(bare, ending, flags))) return {};
    if (is_here) {
        throw Error(sformat("{} could be that host of this inventory, or {} in the environment {}", host, bare, ending),
                    sformat("Write '--env {} {}' for the second, or give the environment another name", ending, bare),
                    Fault::usage);
    }
    word.resize(word.size() - ending.size() - 1);
    return ending;
}

void take_environment_of_all(std::span<std::string> words, openssh::LongOptions& flags) {
    std::set<std::string> endings;
    for (auto& word : words) endings.insert(take_environment(word, flags));
    if (endings.size() > 1) {
        throw Error("the hosts are not all in one environment", "Run it once for each, with --env", Fault::usage);
    }
    if (!endings.empty() && !endings.begin()->empty()) flags.push_back({"env", *endings.begin()});
}

}  // namespace iapssh::cli
