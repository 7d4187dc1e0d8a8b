#include "iapssh/cli/dispatch.hpp"

#include <algorithm>

#include "cli/names.hpp"
#include "cli/ssh/connect.hpp"
#include "cli/ssh/shims.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/session/commands.hpp"
#include "iapssh/session/sweep.hpp"

namespace iapssh::cli {
namespace {

constexpr int connection_failed = 255;
constexpr int check_failed = 1;
constexpr int bad_usage = 2;

int run_subcommand(const Subcommand& subcommand, const Words& words) {
    const bool connects = subcommand.operands.starts_with("HOST");  // and so fails with 255, as ssh does
    try {
        const Words own(words.begin(), std::find(words.begin(), words.end(), "--"));
        if (has_word(own, "--help") || has_word(own, "-h")) {
            print(help_of(subcommand));
            return 0;
        }
        Arguments arguments = parse_arguments(subcommand, words);
        const std::size_t hosts = connects                                   ? 1
                                  : contains(subcommand.operands, "PATTERN") ? arguments.operands.size()
                                                                             : 0;
        if (!arguments.has("wildcard") && !arguments.has("match")) {
            take_environment_of_all(std::span(arguments.operands).first(hosts), arguments.flags);
        }
        if (subcommand.reach != FlagReach::log && subcommand.name != "init") session::sweep_state();
        return subcommand.run(arguments);
    } catch (const Error& error) {
        report(error);
        return error.fault() == Fault::usage ? bad_usage : connects ? connection_failed : check_failed;
    }
}

int run_help(const Words& words) {
    const std::string topic = first_set(words);
    const Subcommand* subcommand = find_subcommand(topic);
    const bool general = words.empty() || topic == "help" || topic == "--help" || openssh::tool_named(topic);
    if (words.size() > 1 || (subcommand == nullptr && !general)) {
        report(Error("there is no help on '" + join(words, " ") + "'",
                     first_set({subcommand_like(topic), "'iapssh help' lists the subcommands"})));
        return bad_usage;
    }
    print(subcommand != nullptr ? help_of(*subcommand)
                                : help_of(openssh::tool_named(topic).value_or(openssh::Tool::ssh)));
    return 0;
}

}  // namespace

int report(const std::exception& error) {
    print_error(std::string("iapssh: ") + error.what() + "\n");
    log::record_error(error.what());
    return connection_failed;
}

Outcome run(const Words& argv) {
    os::refuse_exec_loop();
    os::complete_path();
    Words words = session::take_forwarded_words();
    // The name is that of a link, or of a shim for programs that run whatever "ssh" is on PATH.
    std::string name = argv.empty() || !words.empty() ? "iapssh" : after_last(argv.front(), '/');
    if (!argv.empty()) words.insert(words.end(), argv.begin() + 1, argv.end());
    if (auto outcome = run_as_shim(name, words)) return std::move(*outcome);
    const bool shim = openssh::tool_named(name).has_value();
    auto tool = openssh::tool_named(name.starts_with("iap") ? name.substr(3) : name).value_or(openssh::Tool::ssh);

    if (const auto at = skip_flags(words); !shim && tool == openssh::Tool::ssh && at < words.size()) {
        Words others = words;
        others.erase(others.begin() + static_cast<std::ptrdiff_t>(at));
        if (words[at] == "help") return run_help(others);
        if (const Subcommand* subcommand = find_subcommand(words[at])) return run_subcommand(*subcommand, others);
        if (const auto named = openssh::tool_named(words[at])) {
            tool = *named;
            words = others;
        }
    }
    if (words.empty()) {
        print_error(help_of(tool));
        return connection_failed;
    }
    if (words.front() == "--help" || words.front() == "-h") {
        print(help_of(tool));
        return 0;
    }
    if (words.front() == "--version") return run_version({});
    return route(tool, words);
}

}  // namespace iapssh::cli
