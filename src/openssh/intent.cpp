#include "iapssh/openssh/intent.hpp"

#include <algorithm>

#include "iapssh/base/error.hpp"
#include "iapssh/base/quoting.hpp"

namespace iapssh::openssh {
namespace {

using Names = std::initializer_list<std::string_view>;

const Names route_keywords = {"checkhostip",    "controlmaster",     "controlpath",    "controlpersist",
                              "connecttimeout", "hostkeyalias",      "hostname",       "port",
                              "proxycommand",   "proxyjump",         "proxyusefdpass", "stricthostkeychecking",
                              "user",           "userknownhostsfile"};
const Names forward_keywords = {"dynamicforward", "localforward", "remoteforward", "tunnel"};
const Names session_keywords = {"forkafterauthentication", "localcommand", "loglevel",    "permitlocalcommand",
                                "remotecommand",           "requesttty",   "sessiontype", "stdinnull"};

bool is_among(std::string_view name, const Names& names) {
    return std::find(names.begin(), names.end(), name) != names.end();
}

bool is_one_of(char letter, std::string_view letters) {
    return letters.find(letter) != std::string_view::npos;
}

std::optional<Keyword> meaning(Tool tool, const Option& option) {
    const std::string value = option.value.value_or("");
    const bool ssh = tool == Tool::ssh;
    if (option.letter == 'o') return parse_keyword(value);
    if (option.letter == 'i') return Keyword{"identityfile", value};
    if (option.letter == 'J') return Keyword{"proxyjump", value};
    if (option.letter == 'A') return Keyword{"forwardagent", "yes"};
    if (option.letter == (ssh ? 'p' : 'P')) return Keyword{"port", value};
    if (!ssh) return std::nullopt;
    if (option.letter == 'l') return Keyword{"user", value};
    if (option.letter == 'P') return Keyword{"tag", value};
    if (option.letter == 'a') return Keyword{"forwardagent", "no"};
    if (option.letter == 'X' || option.letter == 'Y') return Keyword{"forwardx11", "yes"};
    return std::nullopt;
}

Remote first_remote(const Call& call) {
    const auto remotes = remotes_of(call);
    return remotes.empty() ? Remote{} : remotes.front();
}

}  // namespace

Keyword parse_keyword(std::string_view text) {
    // OpenSSH skips one separator before the name, and accepts quotes within it.
    std::string line = trim(text);
    if (line.starts_with('=')) line = trim(line.substr(1));
    const auto end = std::min(line.find_first_of(" \t\r\n="), line.size());
    std::string rest = trim(line.substr(end));
    if (rest.starts_with('=')) rest = trim(rest.substr(1));
    const Words arguments = shell_split(rest);
    return {lower(replace_all(line.substr(0, end), "\"", "")), arguments.empty() ? "" : arguments.front(), rest};
}

Option keyword(const std::string& name, const std::string& value) {
    return {'o', name + "=" + value};
}

Options operator+(Options first, const Options& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

Words all_values(const Call& call, std::string_view name) {
    Words values;
    for (const auto& option : call.options) {
        const auto found = meaning(call.tool, option);
        if (found && found->name == name) values.push_back(name == "proxycommand" ? found->rest : found->value);
    }
    return values;
}

std::optional<std::string> first_value(const Call& call, std::string_view name) {
    const Words values = all_values(call, name);
    if (values.empty()) return std::nullopt;
    return values.front();
}

bool has_letter(const Call& call, std::string_view letters) {
    return std::any_of(call.options.begin(), call.options.end(),
                       [&](const Option& option) { return is_one_of(option.letter, letters); });
}

bool has_proxy(const Call& call) {
    return first_value(call, "proxycommand") || first_value(call, "proxyjump");
}

std::string host_of(const Call& call) {
    return first_remote(call).host;
}

std::string user_of(const Call& call) {
    return first_value(call, "user").value_or(first_remote(call).user);
}

std::optional<int> port_of(const Call& call) {
    const auto given = first_value(call, "port");
    const std::string in_operand = first_remote(call).port;
    if (!given && in_operand.empty()) return std::nullopt;
    return require_port(given.value_or(in_operand));
}

Call with_host(Call call, const std::string& host) {
    const Remote remote = first_remote(call);
    if (!remote.port.empty()) call.options.push_back(keyword("Port", remote.port));
    call.operands = operands_for(call, remote.user.empty() ? host : remote.user + "@" + host);
    return call;
}

std::string alias_of(const Call& call) {
    std::string alias = host_of(call);
    const auto is_odd = [](char c) { return !made_of(std::string(1, c), "._-:"); };
    std::replace_if(alias.begin(), alias.end(), is_odd, '_');
    return alias.starts_with('-') ? "_" + alias : alias;
}

std::optional<std::string> control_operation(const Call& call) {
    const auto found = std::find_if(call.options.begin(), call.options.end(),
                                    [](const Option& option) { return option.letter == 'O'; });
    return call.tool == Tool::ssh && found != call.options.end() ? found->value : std::nullopt;
}

std::string host_key_checking(const Call& call) {
    const std::string value = first_value(call, "stricthostkeychecking").value_or("");
    if (value.empty() || lower(value) == "accept-new") return "accept-new";
    // A shared connection has nobody to ask.
    if (lower(value) == "ask") return "yes";
    if (const auto strict = parse_bool(value)) return *strict ? "yes" : "no";
    throw Error("StrictHostKeyChecking cannot be '" + value + "'", "Use yes, no or accept-new", Fault::usage);
}

std::optional<Seconds> time_value(const Call& call, const std::string& name) {
    const auto text = first_value(call, lower(name));
    if (!text || *text == "none") return std::nullopt;
    if (const auto time = parse_duration(*text)) return time;
    // ControlPersist=yes is for ever. Without persistence a master still has to outlast its first call's start.
    if (const auto yes = parse_bool(*text); yes && name == "ControlPersist") return Seconds(*yes ? 0 : 1);
    throw Error(name + " cannot be '" + *text + "'", "Use seconds, or a time such as 10m", Fault::usage);
}

Words forwards_of(const Call& call) {
    Words forwards;
    const auto clears = parse_bool(first_value(call, "clearallforwardings").value_or(""));
    if (clears.value_or(has_letter(call, "W"))) return forwards;
    for (const auto& option : call.tool == Tool::ssh ? call.options : Options{}) {
        const std::string value = option.value.value_or("");
        if (is_one_of(option.letter, "DLRw")) forwards.push_back(std::string{'-', option.letter, ' '} + value);
        if (option.letter == 'o' && is_among(parse_keyword(value).name, forward_keywords)) forwards.push_back(value);
    }
    return forwards;
}

Options session_options(const Call& call) {
    Options options = call.options;
    std::erase_if(options, [&](const Option& option) {
        const auto found = meaning(call.tool, option);
        return is_one_of(option.letter, "MS") || (found && is_among(found->name, route_keywords));
    });
    return options;
}

Options transport_options(const Call& call) {
    Options options = session_options(call);
    std::erase_if(options, [&](const Option& option) {
        if (option.letter != 'o') {
            return !is_one_of(option.letter, call.tool == Tool::ssh ? "AaCcFIiKkmPXxY" : "ACcFi");
        }
        const std::string name = parse_keyword(option.value.value_or("")).name;
        return is_among(name, forward_keywords) || is_among(name, session_keywords);
    });
    return options;
}

}  // namespace iapssh::openssh
