#include "iapssh/session/commands.hpp"

#include "iapssh/base/quoting.hpp"
#include "iapssh/gcloud/commands.hpp"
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

Options key_options(const Login& login) {
    Options options;
    for (const auto& key : login.keys) options.push_back(keyword("IdentityFile", ssh_config_path(key)));
    if (!login.certificate.empty()) options.push_back(keyword("CertificateFile", ssh_config_path(login.certificate)));
    if (!login.own_keys) options.push_back(keyword("IdentitiesOnly", "yes"));
    Words known_hosts = login.known_hosts;
    for (auto& path : known_hosts) path = ssh_config_path(path);
    return options + Options{keyword("UserKnownHostsFile", join(known_hosts, " ")),
                             keyword("StrictHostKeyChecking", login.host_key_checking), keyword("CheckHostIP", "no"),
                             keyword("HashKnownHosts", "no")};
}

// gcloud writes a new line for each new time. So calls share one, until half of the key's life has passed.
std::string with_shared_expiry(const std::string& flag) {
    const auto lifetime =
        flag.starts_with("--ssh-key-expire-after=") ? parse_duration(after_last(flag, '=')) : std::nullopt;
    const std::int64_t half = lifetime.value_or(Seconds(0)).count() / 2;
    return half == 0 ? flag : "--ssh-key-expiration=" + format_utc((Clock().unix_seconds() / half + 2) * half);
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
    // Without the VM's id and the user, ssh can only use gcloud's master.
    if (login.by_gcloud && login.host_key_alias == login::alias_without_id) {
        return Options{keyword("ProxyCommand", "false")} + login.options;
    }
    login::require_user_name(login.user);
    return Options{keyword("ProxyCommand", ssh_proxy_command(proxy)), keyword("ProxyUseFdpass", "no"),
                   keyword("User", login.user), keyword("Port", std::to_string(login.port)),
                   keyword("HostKeyAlias", login.host_key_alias)} +
           key_options(login) + login.options;
}

Options Control::options() const {
    // With ControlPersist, ssh would hide the errors of the tunnel that it falls through to.
    return {keyword("ControlMaster", listens ? "yes" : "no"),
            keyword("ControlPath", socket.empty() ? "none" : ssh_config_path(socket)),
            keyword("ControlPersist", persist)};
}

Options master_options(const Call& call, const std::string& socket, Seconds persist, bool has_password) {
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
    return own + openssh::transport_options(call) + defaults;
}

os::Command gcloud_command(const gcloud::Config& config, const Call& call, const gce::Vm& vm, const Login& login,
                           const Options& options, bool quiet, Words flags) {
    for (const auto& flag : config.flags().words({gcloud::Reach::login})) flags.push_back(with_shared_expiry(flag));
    if (login.own_keys) flags.emplace_back("--plain");
    Call as_user = call;
    // With --plain, gcloud does not ask OS Login who the caller is.
    if (login.own_keys) as_user.options.insert(as_user.options.begin(), keyword("User", login.user));
    return gcloud::session_command(config, as_user, vm, flags, login.own_keys ? key_options(login) + options : options,
                                   quiet);
}

os::Command session_command(const Call& call, const gce::Vm& vm, const Login& login, const Words& proxy,
                            const Control& control) {
    Options route = control.options() + Options{no_connect_timeout()};
    // Under a user that OS Login has chosen, ssh_config may have forwards that would stay on the master unseen.
    if (call.tool == openssh::Tool::ssh && !control.socket.empty() && !control.listens &&
        openssh::forwards_of({call.tool, login.options + call.options}).empty()) {
        route.push_back(keyword("ClearAllForwardings", "yes"));
    }
    // The options of --ssh-flag are ssh's, and not all of them scp's or sftp's.
    Login fitted = login;
    for (auto& option : fitted.options) {
        if (!option.value) continue;
        // On the VM, its own name stands for its address.
        for (const char* token : {"%INSTANCE%", "%INTERNAL%"}) {
            option.value = replace_all(*option.value, token, vm.name);
        }
        option.value = replace_all(*option.value, "%USER%", login.user);
    }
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
