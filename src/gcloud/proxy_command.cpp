// Any word of a gcloud command may choose a machine, a project or an account. So each must be on a list here.

#include "iapssh/gcloud/proxy_command.hpp"

#include <algorithm>
#include <deque>

#include "iapssh/base/error.hpp"
#include "iapssh/base/quoting.hpp"
#include "iapssh/gce/vm.hpp"
#include "iapssh/openssh/intent.hpp"
#include "iapssh/os/sockets.hpp"

namespace iapssh::gcloud {
namespace {

bool is_in(std::string_view word, std::string_view list) {
    return has_word(split(list, ' '), word);
}

bool is_gcloud(const std::string& word) {
    return is_in(after_last(word, '/'), "gcloud gcloud.py gcloud.cmd google-cloud-cli.gcloud google-cloud-sdk.gcloud");
}

// Wherever it stands, and under whatever name.
bool runs_gcloud(const std::string& text) {
    const Words words = split_list(text, " \t\r\n'\"`\\;&|()");
    return std::any_of(words.begin(), words.end(), is_gcloud) || has_word(words, "start-iap-tunnel") ||
           contains(join(words, " "), " compute ssh ");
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

bool is_harmless_variable(const std::string& name) {
    return name.starts_with("LC_") || name.starts_with("PYTHON") ||
           is_in(name,
                 "PATH LANG OBJC_DISABLE_INITIALIZE_FORK_SAFETY CLOUDSDK_PYTHON CLOUDSDK_PYTHON_SITEPACKAGES "
                 "CLOUDSDK_CORE_VERBOSITY CLOUDSDK_CORE_DISABLE_PROMPTS CLOUDSDK_CORE_DISABLE_FILE_LOGGING "
                 "CLOUDSDK_CORE_DISABLE_USAGE_REPORTING CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK");
}

bool is_harmless_flag(const std::string& name) {
    const FlagRule* rule = find_rule(name);
    return (rule != nullptr && (rule->reach == Reach::display || rule->reach == Reach::login)) ||
           is_in(name,
                 "listen-on-stdin iap-tunnel-disable-connection-check tunnel-through-iap no-tunnel-through-iap "
                 "internal-ip plain force-key-file-overwrite no-log-http");
}

// Of the ssh that "gcloud compute ssh" starts.
bool is_harmless_option(const openssh::Option& option) {
    if (option.letter != 'o') return contains("46AaCilqTvWx", std::string(1, option.letter));
    return is_in(openssh::parse_keyword(option.value.value_or("")).name,
                 "batchmode checkhostip compression connecttimeout forwardagent identitiesonly identityfile loglevel "
                 "serveralivecountmax serveraliveinterval stricthostkeychecking tcpkeepalive user userknownhostsfile");
}

class Reader {
public:
    Reader(const HostTokens& host, const os::Environment& environment) : host_(host), environment_(environment) {}

    ProxyCommand read(const std::string& text) {
        read_start(text);
        const Words words = read_flags();
        const std::size_t verb = !words.empty() && is_in(words[0], "alpha beta") ? 2 : 1;
        const auto word = [&](std::size_t at) { return at < words.size() ? words[at] : ""; };
        const bool is_ssh = word(verb) == "ssh";
        if (word(verb - 1) != "compute" || (!is_ssh && word(verb) != "start-iap-tunnel") || word(verb + 1).empty()) {
            refuse(trim("gcloud " + word(0) + " " + word(1) + " " + (verb == 2 ? word(2) : "")));
        }
        ProxyCommand proxy{.runs_gcloud = true, .vm = host_in(after_last(word(verb + 1), '@'))};
        is_ssh ? read_far_end(proxy) : read_port(word(verb + 2), proxy);
        if (const std::size_t end = verb + (is_ssh ? 2 : 3); end < words.size()) refuse(words[end]);
        if (!unknown_.empty()) return {.runs_gcloud = true, .unknown = unknown_};
        for (const auto& [name, value] : flags_) {
            // A jump host's project and zone are not those of the host behind it.
            if (find_rule(name)->reach == Reach::place && !proxy.through.empty()) continue;
            proxy.flags.push_back({name, value.empty() ? std::nullopt : std::optional(value)});
        }
        return proxy;
    }

private:
    void refuse(const std::string& word) { unknown_ = first_set({unknown_, word, "''"}); }

    std::string next() {
        if (words_.empty()) return {};
        std::string word = std::move(words_.front());
        words_.pop_front();
        return word;
    }

    // A variable may stand for one value, but not for flags.
    std::string expanded(const std::string& word) {
        std::string value = os::expand_variables(word, environment_);
        const bool has_words = value.find_first_of(whitespace) != std::string::npos && !contains(word, "(") &&
                               !contains(word, "`") && !is_template(word);
        if (value != word && (has_words || value.starts_with('-'))) refuse(word);
        return value;
    }

    // Empty for %h.
    std::string host_in(const std::string& word) {
        if (word == "%h") return {};
        std::string host = host_.fill(expanded(word));
        if (!made_of(host, "._-:/") && !is_template(host)) refuse(word);
        return host;
    }

    // By hand, a port that cannot be rendered is the host's.
    void read_port(const std::string& word, ProxyCommand& proxy) {
        const std::string port = expanded(word);
        if (openssh::parse_port(port)) proxy.port = port;
        if (proxy.port.empty() && word != "%p" && !is_template(word)) refuse(word);
    }

    // Up to gcloud itself, from inside any "sh -c".
    void read_start(const std::string& text) {
        const Words words = shell_split(text);
        words_.assign(words.begin(), words.end());
        while (!words_.empty() && unknown_.empty()) {
            const std::string word = next();
            const std::string variable = word.substr(0, word.find('='));
            const std::string program = after_last(os::expand_variables(word, environment_), '/');
            if (variable != word && made_of(variable, "_")) {
                const std::string flag = flag_for_variable(variable);
                if (!flag.empty()) flags_[flag] = expanded(word.substr(variable.size() + 1));
                if (flag.empty() && !is_harmless_variable(variable)) {
                    refuse(variable + "=");  // its value may be a secret
                }
            } else if (is_gcloud(program)) {
                return;
            } else if (is_in(program, "sh bash dash ksh zsh")) {
                while (words_.size() > 1 && is_in(words_.front(), "-c -l -lc -e -ec")) next();
                if (words_.size() == 1) return read_start(next());
                refuse(words_.size() > 1 && runs_gcloud(words_.front()) ? words_[1] : word);
            } else if (program.starts_with("python")) {
                while (!words_.empty() && is_in(words_.front(), "-B -E -I -S -s -u")) next();
            } else if (program == "timeout") {
                if (!parse_duration(next())) refuse(word);
            } else if (!is_in(program, "exec env command nohup")) {
                refuse(word);
            }
        }
    }

    // Gives the other words.
    Words read_flags() {
        Words others;
        while (!words_.empty()) {
            const std::string word = next();
            if (word.starts_with("2>")) {
                if (word.ends_with('>')) next();
            } else if (in_remote_) {
                remote_.push_back(word);
            } else if (word == "--") {
                in_remote_ = true;
            } else if (word.starts_with("--")) {
                read_flag(word);
            } else if (word != "-q") {
                others.push_back(word);
            }
        }
        return others;
    }

    void read_flag(const std::string& word) {
        const auto equals = word.find('=');
        const std::string name = word.substr(0, equals).substr(2);
        const std::string value = equals != std::string::npos ? word.substr(equals + 1)
                                  : flag_takes_value(name)    ? next()
                                                              : "";
        const FlagRule* rule = find_rule(name);
        if (name == "ssh-flag") {
            append(remote_, split_list(value, whitespace));
        } else if (name == "command") {
            command_ = value;
        } else if (rule != nullptr &&
                   (rule->reach == Reach::place || rule->reach == Reach::all || rule->reach == Reach::tunnel)) {
            flags_[name] = expanded(value);
        } else if (!is_harmless_flag(name) ||
                   (!is_template(value) && expanded(value).find_first_of("$`;&|") != std::string::npos)) {
            refuse(word);
        }
    }

    // Where "-W HOST:PORT" or "nc HOST PORT" leads from the VM. Nothing if there is neither.
    std::optional<openssh::Remote> far_end() try {
        Words words = {"vm"};
        append(words, remote_);
        const openssh::Call call = openssh::parse(openssh::Tool::ssh, words, [](auto&) { return false; });
        for (const auto& flag : call.long_options) refuse(flag.word());
        std::optional<openssh::Remote> end;
        for (const auto& option : call.options) {
            const std::string value = option.value.value_or("");
            if (!is_harmless_option(option)) refuse(join(openssh::render({option}), " "));
            if (option.letter != 'W') continue;
            end = {.host = openssh::parse_destination(value.substr(0, value.rfind(':'))).host,
                   .port = after_last(value, ':')};
        }
        words = shell_split(join(call.operands, " ") + " " + command_);
        if (words.size() == 1) return end;
        if (end || words.size() < 4 || !is_in(after_last(words[1], '/'), "nc ncat netcat")) refuse(words[1]);
        for (std::size_t at = 2; at + 2 < words.size(); ++at) {
            if (!is_in(words[at].substr(0, 2), "-4 -6 -N -q -w") && !parse_count(words[at])) refuse(words[at]);
        }
        return openssh::Remote{.host = words[words.size() - 2], .port = words.back()};
    } catch (const Error&) {
        refuse(join(remote_, " "));
        return std::nullopt;
    }

    void read_far_end(ProxyCommand& proxy) {
        const std::string gate = first_set({proxy.vm, host_.host_name});
        const auto far = far_end();
        const std::string beyond = far ? host_in(far->host) : "";
        const std::string end = first_set({beyond, host_.host_name});
        const bool is_the_gate = end == gate || (far && os::is_loopback(end));
        if (!is_the_gate) proxy = {.runs_gcloud = true, .vm = end == host_.host_name ? "" : end, .through = gate};
        if (far) read_port(far->port, proxy);
    }

    const HostTokens& host_;
    const os::Environment& environment_;
    std::deque<std::string> words_;
    Dictionary flags_;
    bool in_remote_ = false;
    Words remote_;  // what "compute ssh" passes on to ssh
    std::string command_;
    std::string unknown_;
};

// An "iapssh proxy" is for plain ssh, and gives no host of an inventory its project.
ProxyCommand read_own(const Words& arguments, bool has_variables, const HostTokens& host) {
    ProxyCommand proxy{.through = has_variables ? "iapssh" : ""};
    Words operands;
    for (const auto& word : arguments) {
        if (word.starts_with("--project=")) {
            proxy.own_project = after_last(word, '=');
        } else if (!word.starts_with('-')) {
            operands.push_back(word);
        } else if (!is_in(word.substr(0, word.find('=')), "--ssh --tunnel --wait --log-level --log-file")) {
            proxy.through = "iapssh " + word;
        }
    }
    if (operands.size() != 2) return {.through = first_set({proxy.through, "iapssh"})};
    const std::string target = host.fill(operands[0]);
    const auto in_full = gce::parse_qualified(target);
    if (in_full) proxy.own_project = in_full->project;
    // The blocks of "iapssh ssh-config" have this form. They repeat what some inventory said of the name.
    if (target.starts_with("projects/")) return {.own_project = proxy.own_project};
    if (operands[0] != "%h") proxy.vm = in_full ? in_full->name : target;
    if (openssh::parse_port(operands[1])) proxy.port = operands[1];
    return proxy;
}

}  // namespace

ProxyCommand read_proxy_command(const std::string& text, const HostTokens& host, const os::Environment& environment) {
    if (trim(text).empty() || lower(text) == "none") return {};
    const Words words = shell_split(text);
    const auto program = std::find_if(words.begin(), words.end(), [](const std::string& word) {
        return word != "exec" && word != "env" && !contains(word, "=");
    });
    const std::string name = program == words.end() ? "a shell" : after_last(*program, '/');
    if (name == "iapssh" && program + 1 != words.end() && program[1] == "proxy") {
        return read_own({program + 2, words.end()}, program != words.begin() && program[-1] != "exec", host);
    }
    return runs_gcloud(text) ? Reader(host, environment).read(text) : ProxyCommand{.through = name};
}

}  // namespace iapssh::gcloud
