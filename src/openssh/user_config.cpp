#include "iapssh/openssh/user_config.hpp"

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

struct Files {
    const Words& programs;
    std::string text{};
    bool proxies = false;

    [[nodiscard]] bool has_program(const std::string& words) const {
        return std::any_of(programs.begin(), programs.end(), [&](auto& program) { return contains(words, program); });
    }

    void read(const std::string& path, const std::string& base, int depth = 0) {
        const std::string content = os::reads_once(path) ? "" : os::read_file(path).value_or("");
        text += content;
        if (!has_program(content) && !contains(lower(content), "include")) return;
        for (const auto& line : split_list(content, "\n")) {
            const Keyword found = line.starts_with('#') ? Keyword{} : parse_keyword(line);
            proxies = proxies || (found.name == "proxycommand" && has_program(found.rest));
            if (found.name != "include" || depth == max_include_depth) continue;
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
    const Words command = split_list(first_value(call, "proxycommand").value_or(""), " \t'\"");
    try {
        if (after_last(first_set(command), '/') == "ssh") {
            lists.push_back(
                host_of(parse(Tool::ssh, {command.begin() + 1, command.end()}, [](auto&) { return false; })));
        }
    } catch (const Error&) {
        // Then it names no host that could be told.
    }
    Words hosts;
    for (const auto& hop : split_list(join(lists, ","), ",")) {
        const std::string host = parse_destination(hop.starts_with("ssh://") ? hop : "ssh://" + hop).host;
        if (host != "none" && made_of(host, "._-") && !host.starts_with('-')) hosts.push_back(host);
    }
    return hosts;
}

Options configured_route(const Call& call, const Words& programs, os::Runner& runner) {
    if (first_value(call, "proxycommand") || first_value(call, "proxyjump") || has_letter(call, "J")) return {};
    Call question{.operands = {host_of(call)}};
    std::copy_if(call.options.begin(), call.options.end(), std::back_inserter(question.options),
                 [](const Option& option) { return option.letter == 'F'; });
    const std::string own_folder = os::home_folder() + "/.ssh";
    Files files{programs};
    files.read(question.options.empty() ? own_folder + "/config" : *question.options.back().value, own_folder);
    if (question.options.empty()) files.read("/etc/ssh/ssh_config", "/etc/ssh");
    if (!files.proxies) return {};

    if (const auto user = user_of(call); !user.empty()) question.options.push_back({'l', user});
    const os::Store store("proxies", Seconds(300));
    const std::string name = digest({files.text, digest(programs), join(render(question), "\n")});
    if (auto known = record::decode<Options>(store.get(name))) return *known;
    const std::string printed = effective_options(question, runner);
    Options options;
    for (const std::string keyword_name : {"ProxyCommand", "ProxyJump", "HostName"}) {
        const std::string value = between(printed, "\n" + lower(keyword_name) + " ", "\n");
        // Without such a ProxyCommand, HostName is an address for plain ssh to dial.
        const bool counts = keyword_name != "HostName" || files.has_program(between(printed, "\nproxycommand ", "\n"));
        if (!value.empty() && counts) options.push_back(keyword(keyword_name, value));
    }
    store.try_put(name, record::encode(options));
    return options;
}

}  // namespace iapssh::openssh
