#include "iapssh/openssh/user_config.hpp"

#include <fnmatch.h>
#include <glob.h>

#include <algorithm>

#include "base/record.hpp"
#include "iapssh/base/error.hpp"
#include "iapssh/openssh/intent.hpp"
#include "iapssh/openssh/programs.hpp"
#include "iapssh/openssh/remote.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/store.hpp"

namespace iapssh::openssh {
namespace {

constexpr int max_include_depth = 16;  // as in ssh

Words matching_files(const std::string& pattern) {
    glob_t found{};
    Words paths;
    if (::glob(pattern.c_str(), 0, nullptr, &found) == 0) paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    ::globfree(&found);
    return paths;
}

bool names_host(const std::string& patterns, const std::string& host) {
    const Words list = split_list(lower(patterns), " \t\"");
    return std::any_of(list.begin(), list.end(),
                       [&](const std::string& one) { return ::fnmatch(one.c_str(), lower(host).c_str(), 0) == 0; });
}

struct Files {
    const std::string& host;
    std::string text{};
    bool may_route = false;
    bool runs_commands = false;  // what a "Match exec" says may differ from call to call

    void read(const std::string& path, const std::string& base, int depth = 0) {
        const std::string content = os::reads_once(path) ? "" : os::read_file(path).value_or("");
        text += content;
        bool may_apply = true;
        for (const auto& line : split_list(content, "\n")) {
            const Keyword found = line.starts_with('#') ? Keyword{} : parse_keyword(line);
            if (found.name == "host") may_apply = names_host(found.rest, host);
            if (found.name == "match") {
                may_apply = true;
                runs_commands =
                    runs_commands || (contains(lower(line), "exec") && !contains(line, " ssh-config --match "));
            }
            if (!may_apply) continue;
            may_route = may_route || has_word({"hostname", "proxycommand", "proxyjump"}, found.name);
            // The files of the wildcard block are each for one ssh.
            if (found.name != "include" || depth == max_include_depth || contains(line, "/iapssh.d/")) continue;
            const bool quoted = contains(found.rest, "\"");
            for (const auto& pattern : split_list(found.rest, quoted ? "\"" : whitespace)) {
                for (const auto& file : matching_files(os::expand_path(pattern, base, {}))) read(file, base, depth + 1);
            }
        }
    }
};

}  // namespace

std::string effective_options(Call call, os::Runner& runner, const std::string& folder) {
    call.options.push_back({'G'});
    os::Command command = command_for(call);
    command.variables[asking_variable] = "1";
    const os::RunResult result = runner.run(command, {.folder = folder});
    if (result.status != 0) throw Error("ssh cannot read its configuration: " + trim(result.err), "Correct that file");
    return "\n" + result.out;
}

Words jump_hosts(const Call& call) {
    Words lists = all_values(call, "proxyjump");
    for (const auto& option : call.options) {
        if (option.letter == 'J') lists.push_back(option.value.value_or(""));
    }
    Words hosts = split_list(join(lists, ","), ",");
    std::erase(hosts, "none");
    return hosts;
}

Options configured_route(const Call& call, const std::string& host, os::Runner& runner) {
    Call question{.operands = {host}};
    std::copy_if(call.options.begin(), call.options.end(), std::back_inserter(question.options),
                 [](const Option& option) { return option.letter == 'F'; });
    const std::string own_folder = os::home_folder() + "/.ssh";
    Files files{host};
    files.read(question.options.empty() ? own_folder + "/config" : *question.options.back().value, own_folder);
    if (question.options.empty()) files.read("/etc/ssh/ssh_config", "/etc/ssh");
    if (!files.may_route || !made_of(host, "._-:") || host.starts_with('-')) return {};

    if (const auto user = user_of(call); !user.empty()) question.options.push_back({'l', user});
    const bool may_keep = !files.runs_commands;
    const os::Store store("routes", Seconds(3600));
    const std::string name = digest({files.text, join(render(question), "\n")});
    auto options = may_keep ? record::decode<Options>(store.get(name)) : std::nullopt;
    if (!options) {
        const std::string printed = effective_options(question, runner);
        options.emplace();
        for (const std::string keyword_name : {"ProxyCommand", "ProxyJump", "HostName"}) {
            const std::string value = between(printed, "\n" + lower(keyword_name) + " ", "\n");
            if (!value.empty() && lower(value) != lower(host)) options->push_back(keyword(keyword_name, value));
        }
        if (may_keep) store.try_put(name, record::encode(*options));
    }
    const bool has_proxy = first_value(call, "proxycommand") || first_value(call, "proxyjump") || has_letter(call, "J");
    std::erase_if(*options, [&](const Option& option) {
        return parse_keyword(*option.value).name == "hostname" ? first_value(call, "hostname").has_value() : has_proxy;
    });
    return *options;
}

}  // namespace iapssh::openssh
