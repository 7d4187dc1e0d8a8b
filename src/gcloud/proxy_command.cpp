#include "iapssh/gcloud/proxy_command.hpp"

#include <algorithm>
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
            return openssh::parse_destination("ssh://" + (word.ends_with('W') ? next : word.substr(2)));
        }
        if (has_word({"nc", "ncat", "netcat"}, after_last(word, '/')) && at + 2 < words.size()) {
            return {.host = words[words.size() - 2], .port = words.back()};
        }
    }
    return {};
}

bool is_loopback(const std::string& host) {
    return has_word({"localhost", "localhost.localdomain", "ip6-localhost", "0.0.0.0", "0"}, lower(host)) ||
           host.starts_with("127.") || os::canonical_address(host) == "::1";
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

openssh::LongOptions flags_of_proxy_command(const openssh::Call& call, const os::Environment& environment) {
    Parsed parsed = parse_gcloud(gcloud_words(openssh::first_value(call, "proxycommand").value_or("")));
    if (parsed.operands.empty()) return {};
    const std::string target = after_last(parsed.operands.front(), '@');
    const bool is_the_host = contains(target, "%h") || contains(target, "%n");
    const openssh::Remote far = parsed.verb == "ssh" ? far_end(parsed.remote) : openssh::Remote{};
    const bool stays = is_loopback(far.host) || (!far.host.empty() && far.host == target);
    if (stays && openssh::parse_port(far.port)) parsed.flags[proxied_port] = far.port;
    if (parsed.verb == "ssh" && !is_the_host && !stays) {
        // Any other name may be an alias in DNS.
        const bool is_a_vm = gce::is_instance_name(far.host) || !os::canonical_address(far.host).empty();
        if (is_a_vm) parsed.flags[proxied_vm] = far.host;
        if (parsed.flags.contains("project")) parsed.flags[jump_project] = parsed.flags["project"];
        std::erase_if(parsed.flags, [](auto& flag) {
            return find_rule(flag.first) != nullptr && find_rule(flag.first)->reach == Reach::place;
        });
    } else if (!is_the_host) {
        parsed.flags[proxied_vm] = target;
    }
    if (parsed.verb != "ssh" && parsed.operands.size() > 1 && openssh::parse_port(parsed.operands[1])) {
        parsed.flags[proxied_port] = parsed.operands[1];
    }

    openssh::LongOptions flags;
    for (const auto& [name, text] : parsed.flags) {
        const FlagRule* rule = find_rule(name);
        const bool counts =
            rule == nullptr ? name.starts_with("the ")
                            : rule->reach == Reach::place || rule->reach == Reach::all || rule->reach == Reach::tunnel;
        if (!counts) continue;
        const std::string value = os::expand_variables(text, environment);
        if (value.find_first_of("$`%") == std::string::npos || contains(value, "{{")) {
            flags.push_back({name, value.empty() ? std::nullopt : std::optional(value)});
        } else if (name != "zone" && name != jump_project && !contains(value, "config get") &&
                   openssh::find_option(call.long_options, name) == nullptr) {
            // A command that finds the zone, or reads gcloud's default, does only what iapssh would.
            throw Error("the ProxyCommand gives " + (rule != nullptr ? "--" + name : "the VM") + " as " + value +
                            ", which iapssh cannot work out",
                        "Write it as plain text, or remove the ProxyCommand");
        }
    }
    return flags;
}

}  // namespace iapssh::gcloud
