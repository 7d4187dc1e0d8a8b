#include "iapssh/openssh/user_config.hpp"

#include <glob.h>

#include <algorithm>

#include "base/record.hpp"
#include "iapssh/base/error.hpp"
#include "iapssh/openssh/intent.hpp"
#include "iapssh/openssh/programs.hpp"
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
    std::string_view program;
    std::string text{};
    bool proxies = false;

    void read(const std::string& path, const std::string& base, int depth = 0) {
        const std::string content = os::reads_once(path) ? "" : os::read_file(path).value_or("");
        text += content;
        if (!contains(content, program) && !contains(lower(content), "include")) return;
        for (const auto& line : split_list(content, "\n")) {
            const Keyword found = line.starts_with('#') ? Keyword{} : parse_keyword(line);
            proxies = proxies || (found.name == "proxycommand" && contains(found.rest, program));
            if (found.name != "include" || depth == max_include_depth) continue;
            const bool quoted = contains(found.rest, "\"");
            for (const auto& pattern : split_list(found.rest, quoted ? "\"" : whitespace)) {
                for (const auto& file : matching_files(os::expand_path(pattern, base, {}))) read(file, base, depth + 1);
            }
        }
    }
};

}  // namespace

Options configured_proxy(const Call& call, std::string_view program, os::Runner& runner) {
    if (first_value(call, "proxycommand") || first_value(call, "proxyjump") || has_letter(call, "J")) return {};
    Call question{.options = {{'G'}}, .operands = {host_of(call)}};
    std::copy_if(call.options.begin(), call.options.end(), std::back_inserter(question.options),
                 [](const Option& option) { return option.letter == 'F'; });
    const std::string own_folder = os::home_folder() + "/.ssh";
    Files files{program};
    files.read(question.options.back().value.value_or(own_folder + "/config"), own_folder);
    if (question.options.size() == 1) files.read("/etc/ssh/ssh_config", "/etc/ssh");
    if (!files.proxies) return {};

    if (const auto user = user_of(call); !user.empty()) question.options.push_back({'l', user});
    const os::Store store("proxies", Seconds(300));
    const std::string name = digest({files.text, join(render(question), "\n")});
    if (auto known = record::decode<Options>(store.get(name))) return *known;
    const os::RunResult result = runner.run(command_for(question), {});
    if (result.status != 0) throw Error("ssh cannot read its configuration: " + trim(result.err), "Correct that file");
    const std::string command = between(result.out, "\nproxycommand ", "\n");
    Options options;
    if (contains(command, program)) {
        options = {keyword("ProxyCommand", command), keyword("HostName", between(result.out, "\nhostname ", "\n"))};
    }
    store.try_put(name, record::encode(options));
    return options;
}

}  // namespace iapssh::openssh
