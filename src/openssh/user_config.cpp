#include "iapssh/openssh/user_config.hpp"

#include <fnmatch.h>
#include <glob.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/record.hpp"
#include "iapssh/base/error.hpp"
#include "iapssh/base/quoting.hpp"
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

// The options that iapssh acts on. OpenSSH applies all others itself, since it is given the same name.
struct Counted {
    const char* name;
    const char* usual = "";  // what "ssh -G" prints where nothing sets it
    bool is_path = false;
};

constexpr std::array<Counted, 20> counted = {{
    {"HostName"},
    {"CanonicalizeHostname", "false"},
    {"ProxyCommand"},
    {"ProxyJump"},
    {"User"},
    {"Port", "22"},
    {"IdentityFile", "none", true},
    {"CertificateFile", "", true},
    {"IdentityAgent", "", true},
    {"StrictHostKeyChecking", "ask"},
    {"LocalForward"},
    {"RemoteForward"},
    {"DynamicForward"},
    {"Tunnel", "false"},
    {"ForwardAgent", "no", true},
    {"ForwardX11", "no"},
    {"SessionType", "default"},
    {"RemoteCommand"},
    {"ForkAfterAuthentication", "no"},
    {"ControlPersist", "no"},
}};

// Null for any other. `name` is lower case.
const Counted* rule_for(const std::string& name) {
    const auto* found =
        std::find_if(counted.begin(), counted.end(), [&](auto& one) { return lower(one.name) == name; });
    return found == counted.end() ? nullptr : found;
}

// Whether a Match line depends on nothing but what ssh is asked with.
bool is_steady(const std::string& criteria) {
    if (contains(criteria, " ssh-config --match ")) return true;  // the wildcard block's, which does nothing here
    const Words words = shell_split(replace_all(replace_all(lower(criteria), "=", " "), "!", ""));
    for (std::size_t at = 0; at < words.size(); ++at) {
        if (has_word({"all", "canonical", "final"}, words[at])) continue;
        if (!has_word({"host", "originalhost", "user", "localuser", "tagged"}, words[at++])) return false;
    }
    return true;
}

// Reads the files only as far as to tell whether ssh has to be asked, and for how long its answer holds.
struct Files {
    std::string host;
    std::string text{};
    bool may_count = false;
    bool may_keep = true;
    bool has_match = false;
    Words matched{};  // all of the host that the answer depends on, so that a fleet is asked about once

    bool names_host(const std::string& patterns) {
        bool is_named = false;
        for (const auto& pattern : shell_split(replace_all(patterns, "[", "?"))) {
            const char* bare = pattern.c_str() + (pattern.starts_with('!') ? 1 : 0);
            if (::fnmatch(bare, host.c_str(), FNM_CASEFOLD) != 0) continue;
            is_named = true;
            append_new(matched,
                       {::fnmatch(bare, host.c_str(), 0) == 0 && !contains(patterns, "[") ? pattern : "=" + host});
        }
        return is_named;
    }

    void read(const std::string& path, const std::string& base, bool may_enter = true, bool is_sure = true,
              int depth = 0) {
        if (depth > max_include_depth) {
            throw Error("ssh cannot read its configuration: " + path + " includes itself", "Correct that file");
        }
        const std::string content = os::reads_once(path) ? "" : os::read_file(path).value_or("");
        text += content + '\0';
        bool may_apply = may_enter;
        bool steady = is_sure;
        for (const auto& line : split_list(content, "\n")) {
            const Keyword found = line.starts_with('#') ? Keyword{} : parse_keyword(line);
            if (found.name == "host" || found.name == "match") {
                has_match = has_match || found.name == "match";
                may_apply = (found.name == "match" || names_host(found.rest)) && may_enter;
                steady = is_sure && (found.name == "host" || is_steady(found.rest));
            }
            // The files of the wildcard block are each for one ssh.
            const bool includes = found.name == "include" && !contains(line, "/iapssh.d/");
            for (const auto& pattern : includes ? shell_split(found.rest) : Words{}) {
                for (const auto& file :
                     matching_files(os::expand_path(pattern, base, {{"HOME", os::parent_folder(base)}}))) {
                    read(file, base, may_apply, steady, depth + 1);
                }
            }
            // Only ssh knows which files such a line names.
            const bool hides = includes && line.find_first_of("$%") != std::string::npos;
            if (!may_apply || (!hides && found.name != "tag" && rule_for(found.name) == nullptr)) continue;
            may_count = true;
            may_keep = may_keep && steady && !hides && (found.name == "proxycommand" || !contains(line, "${"));
            const bool is_about_host =
                contains(found.name, "hostname") || (found.name != "proxycommand" && contains(line, "%"));
            if (is_about_host || has_match) append_new(matched, {"=" + host});
        }
    }
};

Options counted_in(const std::string& printed, const std::string& host) {
    // A block of "iapssh ssh-config" is for plain ssh, and repeats the login that some inventory gave.
    const bool is_own_block = contains(printed, "\nhostkeyalias compute.") &&
                              contains(between(printed, "\nproxycommand ", "\n"), " projects/");
    const passwd* account = ::getpwuid(::getuid());
    Options options;
    for (const auto& line : split_list(printed, "\n")) {
        const std::string name = line.substr(0, line.find(' '));
        std::string value = trim(line.substr(name.size()));
        const Counted* rule = rule_for(name);
        if (rule == nullptr || value == rule->usual || (name == "hostname" && lower(value) == lower(host)) ||
            (name == "user" && account != nullptr && value == account->pw_name) ||
            (is_own_block &&
             has_word({"user", "port", "identityfile", "certificatefile", "stricthostkeychecking"}, name))) {
            continue;
        }
        // What ssh prints is not always what it reads. It lists a forward to a socket as a dynamic one too.
        if (name == "dynamicforward" && contains(printed, "\nlocalforward " + value + " ")) continue;
        if (name == "remoteforward") value = replace_all(value, " [socks]:0", "");
        if (name == "remotecommand") value = replace_all(value, "%", "%%");
        options.push_back(keyword(rule->name, rule->is_path ? shell_quote(value) : value));
    }
    return options;
}

Options ask(const Call& call, const std::string& host, os::Runner& runner) {
    // With one key named, ssh does not list its default ones.
    Call question{.options = {keyword("IdentityFile", "none")}, .operands = {alias_of({.operands = {host}})}};
    Files files{question.operands.front()};
    const auto own =
        std::find_if(call.options.rbegin(), call.options.rend(), [](auto& one) { return one.letter == 'F'; });
    // ssh goes by the passwd entry, whatever HOME says.
    const passwd* account = ::getpwuid(::getuid());
    Words folders = {os::home_folder() + "/.ssh"};
    if (account != nullptr) append_new(folders, {std::string(account->pw_dir) + "/.ssh"});
    const bool has_own = own != call.options.rend();
    if (has_own) question.options.push_back(*own);
    for (const auto& folder : folders) files.read(has_own ? own->value.value_or("") : folder + "/config", folder);
    if (!has_own) files.read("/etc/ssh/ssh_config", "/etc/ssh");
    if (!files.may_count) return {};

    if (const auto user = user_of(call); !user.empty()) question.options.push_back({'l', user});
    if (const auto port = port_of(call)) question.options.push_back({'p', std::to_string(*port)});
    for (const std::string name : {"HostName", "Tag"}) {
        const auto value = first_value(call, lower(name));
        if (value) question.options.push_back(keyword(name, shell_quote(*value)));
    }
    const os::Store store("routes", Seconds(3600));
    const std::string name =
        digest({files.text, digest(folders), digest(files.matched), digest(render(question.options))});
    if (auto kept = record::decode<Options>(files.may_keep ? store.get(name) : "")) return *kept;
    // From OpenSSH 10, a Match can go by the command.
    if (!files.may_keep && call.tool == Tool::ssh) {
        if (call.operands.size() > 1) question.options.push_back(keyword("RemoteCommand", "none"));
        question.operands.insert(question.operands.end(), call.operands.begin() + 1, call.operands.end());
    }
    Options options = counted_in(effective_options(question, runner), question.operands.front());
    if (files.may_keep) store.try_put(name, record::encode(options));
    return options;
}

Words route_in(const Options& options) {
    Words route;
    for (const char* name : {"hostname", "proxycommand", "proxyjump"}) {
        route.push_back(first_value({.options = options}, name).value_or(""));
    }
    return route;
}

}  // namespace

std::string effective_options(Call call, os::Runner& runner, const std::string& folder) {
    call.options.push_back({'G'});
    os::Command command = command_for(call);
    command.variables[asking_variable] = "1";
    const os::RunResult result = runner.run(command, {.folder = folder});
    if (result.status != 0) throw Error("ssh cannot read its configuration: " + trim(result.err), "Correct that file");
    return "\n" + result.out;
}

Call configured(const Call& call, const std::string& second_name, os::Runner& runner) {
    const std::string host = host_of(call);
    Call first{.options = ask(call, host, runner), .operands = {host}};
    if (second_name.empty() || second_name == host) return first;
    Call second{.options = ask(call, second_name, runner), .operands = {alias_of({.operands = {second_name}})}};
    // The same ProxyCommand may still use the name.
    if (second.options == first.options) return first_value(first, "proxycommand") ? second : first;
    const Options for_all = ask(call, "any.host.iapssh.invalid", runner);
    const auto said_of = [&](const Call& one) {
        return std::pair(route_in(one.options) != route_in(for_all), one.options != for_all);
    };
    return said_of(second) > said_of(first) ? second : first;
}

}  // namespace iapssh::openssh
