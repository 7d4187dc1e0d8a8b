#include "iapssh/session/commands.hpp"

#include "iapssh/base/quoting.hpp"
#include "iapssh/openssh/programs.hpp"
#include "iapssh/os/system.hpp"

namespace iapssh::session {
namespace {

using login::Login;
using openssh::Call;
using openssh::keyword;
using openssh::Options;

constexpr const char* forwarded_variable = "IAPSSH_INTERNAL_WORDS";

// ssh's own timeout would cover the ProxyCommand, which may have to queue and has its own deadline.
openssh::Option no_connect_timeout() {
    return keyword("ConnectTimeout", "86400");
}

}  // namespace

Options keep_alive() {
    return {keyword("ServerAliveInterval", "10"), keyword("ServerAliveCountMax", "4")};
}

Seconds silence_limit(const Call& call) {
    const Call with_defaults{call.tool, call.options + keep_alive()};
    const auto interval = openssh::time_value(with_defaults, "ServerAliveInterval").value_or(Seconds(0));
    const auto count = parse_count(*openssh::first_value(with_defaults, "serveralivecountmax")).value_or(0);
    // ssh gives up one interval after the last question. A healthy VM is silent for one interval at a time.
    return count == 0 ? Seconds(0) : interval * count + interval / 2;
}

Options login_options(const Login& login, const Words& proxy) {
    login::require_user_name(login.user);
    Options options = {keyword("ProxyCommand", ssh_proxy_command(proxy)), keyword("ProxyUseFdpass", "no"),
                       keyword("User", login.user), keyword("Port", std::to_string(login.port))};
    for (const auto& key : login.keys) options.push_back(keyword("IdentityFile", ssh_config_path(key)));
    if (!login.certificate.empty()) options.push_back(keyword("CertificateFile", ssh_config_path(login.certificate)));
    if (!login.own_keys) options.push_back(keyword("IdentitiesOnly", "yes"));
    Words known_hosts = login.known_hosts;
    for (auto& path : known_hosts) path = ssh_config_path(path);
    return options +
           Options{keyword("HostKeyAlias", login.host_key_alias), keyword("UserKnownHostsFile", join(known_hosts, " ")),
                   keyword("StrictHostKeyChecking", login.host_key_checking), keyword("CheckHostIP", "no"),
                   keyword("HashKnownHosts", "no")} +
           login.options;
}

Options Control::options() const {
    // With ControlPersist, ssh would hide the errors of the tunnel that it falls through to.
    return {keyword("ControlMaster", listens ? "yes" : "no"),
            keyword("ControlPath", socket.empty() ? "none" : ssh_config_path(socket)),
            keyword("ControlPersist", persist)};
}

os::Command master_command(const Call& call, const gce::Vm& /*vm*/, const Login& login, const Words& proxy,
                           const std::string& socket, Seconds persist, bool has_password) {
    // Without -v it keeps no stream of its starter's, and writes no log.
    const Options own = {{'T'},
                         {'f'},
                         {'N'},
                         keyword("ControlMaster", "auto"),
                         keyword("ControlPath", ssh_config_path(socket)),
                         keyword("ControlPersist", std::to_string(persist.count())),
                         keyword("ClearAllForwardings", "yes"),
                         keyword("RemoteCommand", "none"),
                         keyword("LogLevel", "INFO"),
                         no_connect_timeout()};
    // A prompt for a password would make a refused key look like a second factor.
    const Options defaults =
        keep_alive() + (has_password ? Options{} : Options{keyword("PasswordAuthentication", "no")});
    return openssh::command_for({openssh::Tool::ssh,
                                 login_options(login, proxy) + own + openssh::transport_options(call) + defaults,
                                 {openssh::alias_of(call)}});
}

os::Command session_command(const Call& call, const gce::Vm& /*vm*/, const Login& login, const Words& proxy,
                            const Control& control) {
    Options route = control.options() + Options{no_connect_timeout()};
    // Under a user that OS Login has chosen, ssh_config may have forwards that would stay on the master unseen.
    if (call.tool == openssh::Tool::ssh && !control.socket.empty() && !control.listens &&
        openssh::forwards_of(call).empty()) {
        route.push_back(keyword("ClearAllForwardings", "yes"));
    }
    // gcloud's extra options are ssh's, and not all of them scp's or sftp's.
    Login fitted = login;
    if (call.tool != openssh::Tool::ssh) {
        std::erase_if(fitted.options, [](auto& option) { return option.letter != 'o'; });
    }
    return openssh::command_for({call.tool,
                                 route + login_options(fitted, proxy) + openssh::session_options(call) + keep_alive(),
                                 openssh::operands_for(call, openssh::alias_of(call))});
}

os::Command control_command(const std::string& socket, const std::string& operation, Options options) {
    std::erase_if(options, [](const auto& option) { return !contains("DLRqv", std::string(1, option.letter)); });
    const Options own = {{'F', "none"},
                         keyword("ControlPath", ssh_config_path(socket)),
                         keyword("ProxyCommand", "false"),
                         {'O', operation}};
    return openssh::command_for({openssh::Tool::ssh, options + own, {"vm"}});
}

os::Command through_own_ssh(Call call) {
    std::erase_if(call.options, [](const openssh::Option& option) { return option.letter == 'S'; });
    call.options.insert(call.options.begin(), {'S', os::own_executable()});
    os::Command command = openssh::command_for(call);
    Words words = {"ssh"};
    for (const auto& flag : call.long_options) words.push_back(flag.word());
    command.variables[forwarded_variable] = join(words, "\x1f");
    return command;
}

Words take_forwarded_words() {
    const std::string words = os::take_env(forwarded_variable);
    return words.empty() ? Words{} : split(words, '\x1f');
}

}  // namespace iapssh::session
