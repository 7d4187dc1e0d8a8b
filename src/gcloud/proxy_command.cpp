#include "iapssh/gcloud/proxy_command.hpp"

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <boost/program_options/parsers.hpp>

#include "iapssh/base/error.hpp"
#include "iapssh/gce/vm.hpp"
#include "iapssh/openssh/intent.hpp"
#include "iapssh/os/sockets.hpp"

namespace iapssh::gcloud {
namespace {

constexpr char kept_space = '\x01';

// Makes one word of each $(...), `...` and {{ ... }}.
std::string keep_together(std::string text) {
    int depth = 0;
    bool ticked = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const std::string_view rest = std::string_view(text).substr(at);
        if (rest.starts_with("$(") || rest.starts_with("{{")) {
            ++depth;
            ++at;
        } else if (depth > 0 && (rest.starts_with('(') || rest.starts_with(')') || rest.starts_with("}}"))) {
            depth += rest.starts_with('(') ? 1 : -1;
        } else if (rest.starts_with('`')) {
            ticked = !ticked;
        } else if ((depth > 0 || ticked) && contains(whitespace, rest.substr(0, 1))) {
            text[at] = kept_space;
        }
    }
    return text;
}

bool is_verb(const std::string& word) {
    return word == "start-iap-tunnel" || word == "ssh";
}

// The words of the gcloud command with the variables before it, from inside any "sh -c".
Words gcloud_words(const std::string& text, int depth = 0) {
    Words words = split_words(text);
    const auto compute = std::find(words.begin(), words.end(), "compute");
    if (std::any_of(compute, words.end(), is_verb)) {
        const auto ends = [](const std::string& word) { return has_word({"|", "||", "&&", ";"}, word); };
        words.erase(std::find_if(compute, words.end(), ends), words.end());
        return words;
    }
    for (const auto& word : words) {
        if (depth < 3 && contains(word, "compute ")) {
            if (Words inner = gcloud_words(word, depth + 1); !inner.empty()) return inner;
        }
    }
    return {};
}

std::string flag_for_variable(const std::string& variable) {
    if (variable == "CLOUDSDK_CORE_PROJECT") return "project";
    if (variable == "CLOUDSDK_COMPUTE_ZONE") return "zone";
    if (variable == "CLOUDSDK_ACTIVE_CONFIG_NAME") return "configuration";
    for (const auto& rule : flag_rules()) {
        if (variable == variable_of(rule.property)) return std::string(rule.name);
    }
    return {};
}

struct Parsed {
    Dictionary flags;
    std::string verb;
    Words operands;
    std::string remote;  // all that "compute ssh" passes on to ssh
};

// Where "-W HOST:PORT" or "nc HOST PORT" leads from the VM. The host is empty if there is neither.
openssh::Remote far_end(const std::string& remote) {
    const Words words = split_list(remote, " \t'\"");
    for (std::size_t at = 0; at < words.size(); ++at) {
        const std::string& word = words[at];
        const std::string next = at + 1 < words.size() ? words[at + 1] : "";
        if (word.starts_with("-W") || (word.starts_with('-') && word.ends_with('W') && made_of(word, "-"))) {
            const std::string end = word.ends_with('W') ? next : word.substr(2);
            const auto colon = std::min(end.rfind(':'), end.size());
            return {.host = boost::trim_copy_if(end.substr(0, colon), boost::is_any_of("[]")),
                    .port = after_last(end, ':')};
        }
        if (has_word({"nc", "ncat", "netcat"}, after_last(word, '/')) && at + 2 < words.size()) {
            return {.host = words[words.size() - 2], .port = words.back()};
        }
    }
    return {};
}

Parsed parse_gcloud(const Words& words) {
    Parsed parsed;
    for (std::size_t at = 0; at < words.size(); ++at) {
        const std::string& word = words[at];
        const auto equals = std::min(word.find('='), word.size());
        const std::string value = word.substr(std::min(equals + 1, word.size()));
        if (word == "--") {
            parsed.remote += " " + join({words.begin() + static_cast<std::ptrdiff_t>(at) + 1, words.end()}, " ");
            break;
        }
        if (word.starts_with("--")) {
            const std::string name = word.substr(2, equals - 2);
            const bool apart = equals == word.size() && flag_takes_value(name) && at + 1 < words.size();
            parsed.flags[name] = apart ? words[++at] : value;
            if (name == "ssh-flag" || name == "command") parsed.remote += " " + parsed.flags[name];
        } else if (!parsed.verb.empty()) {
            if (!word.starts_with('-')) parsed.operands.push_back(word);
        } else if (is_verb(word)) {
            parsed.verb = word;
        } else if (const auto name = flag_for_variable(word.substr(0, equals)); !name.empty()) {
            parsed.flags[name] = value;
        }
    }
    return parsed;
}

// One that does not run gcloud. The blocks of "iapssh ssh-config" are for plain ssh, and place no host of an inventory.
ProxyCommand other_command(const Words& words) {
    const auto program = std::find_if(words.begin(), words.end(), [](const std::string& word) {
        return word != "exec" && word != "env" && !contains(word, "=");
    });
    ProxyCommand proxy{.through = program == words.end() ? "a shell" : after_last(*program, '/')};
    if (proxy.through != "iapssh" || !has_word(words, "proxy")) return proxy;
    bool chooses = false;
    for (const auto& word : words) {
        if (const auto vm = gce::parse_qualified(word)) proxy.own_project = vm->project;
        if (word.starts_with("--project=")) proxy.own_project = after_last(word, '=');
        chooses = chooses || word.starts_with("--env") || word.starts_with("--inventory") || word == "-i" ||
                  word == "--project";
    }
    if (!chooses) proxy.through.clear();
    return proxy;
}

}  // namespace

Words split_words(const std::string& text) {
    Words words;
    try {
        // Program_options knows only \\, \n and the quotes as escapes, and none of them matters here.
        words = boost::program_options::split_unix(keep_together(text), " \t\r\n", "'\"", "");
    } catch (const std::exception&) {
        return {};
    }
    for (auto& word : words) std::replace(word.begin(), word.end(), kept_space, ' ');
    return words;
}

ProxyCommand read_proxy_command(const std::string& text, const std::string& host, const os::Environment& environment) {
    if (trim(text).empty() || lower(text) == "none") return {};
    const Parsed parsed = parse_gcloud(gcloud_words(text));
    if (parsed.operands.empty()) return other_command(split_words(text));
    const std::string target = os::expand_variables(after_last(parsed.operands.front(), '@'), environment);
    const bool is_the_host = target == "%h" || target == "%n";
    ProxyCommand proxy{.vm = is_the_host ? "" : replace_all(target, "%h", host)};
    if (parsed.verb == "ssh") {
        const openssh::Remote far = far_end(parsed.remote);
        const std::string end = far.host == "%h" ? host : far.host;
        if (os::is_loopback(end) || end == first_set({proxy.vm, host}) || (is_the_host && end.empty())) {
            if (openssh::parse_port(far.port)) proxy.port = far.port;
        } else {
            proxy.through = first_set({proxy.vm, host});
            proxy.vm = end == host || contains(end, "%") ? "" : end;
        }
    } else if (parsed.operands.size() > 1 && openssh::parse_port(parsed.operands[1])) {
        proxy.port = parsed.operands[1];
    }
    for (const auto& [name, written] : parsed.flags) {
        const FlagRule* rule = find_rule(name);
        // A jump host's project and zone are not those of the host behind it.
        const bool counts = rule != nullptr && (rule->reach == Reach::all || rule->reach == Reach::tunnel ||
                                                (rule->reach == Reach::place && proxy.through.empty()));
        const std::string value = os::expand_variables(written, environment);
        if (counts) proxy.flags.push_back({name, value.empty() ? std::nullopt : std::optional(value)});
    }
    return proxy;
}

}  // namespace iapssh::gcloud
