#include "iapssh/login/login.hpp"

#include <algorithm>

#include "base/record.hpp"
#include "iapssh/login/keys.hpp"
#include "iapssh/os/environment.hpp"

namespace iapssh::login {

void require_user_name(const std::string& user) {
    const Words parts = split(user, contains(user, "@") ? '@' : '\\');
    const auto is_plain = [](const std::string& part) { return made_of(part, "._-") && !part.starts_with('-'); };
    if (parts.size() <= 2 && std::all_of(parts.begin(), parts.end(), is_plain) && user.size() <= 256) return;
    throw Error("'" + user + "' is not a user name that can be passed on safely",
                "Give one of letters, digits, '.', '_' and '-', or DOMAIN\\NAME or NAME@DOMAIN", Fault::usage);
}

bool is_domain_user(const std::string& user) {
    return user.find_first_of("@\\") != std::string::npos;
}

openssh::Call ssh_flags_of(const gcloud::Config& config) {
    Words words;
    for (const auto& flag : config.flags().words({gcloud::Reach::ssh})) {
        append(words, split_list(flag.substr(flag.find('=') + 1), whitespace));
    }
    return openssh::parse(openssh::Tool::ssh, words, [](auto&) { return false; });
}

Login requested_login(const gcloud::Config& config, const openssh::Call& call) {
    const openssh::Call flags = ssh_flags_of(config);
    Login login{.user = first_set({openssh::user_of(flags), openssh::user_of(call)}),
                .port = openssh::port_of(flags).value_or(openssh::port_of(call).value_or(22)),
                .keys = {config.key_file()},
                .host_key_alias = alias_without_id,
                .host_key_checking = openssh::host_key_checking(call),
                .known_hosts = config.known_hosts_files(),
                .options = openssh::session_options(flags),
                .holds_until = gce::never};
    if (login.user.empty()) login.user = os::user_name();
    require_user_name(login.user);
    return login;
}

std::string Remembered::name() const {
    Words parts = config_.flags().words({gcloud::Reach::login});
    append(parts, {vm_.path(), config_.identity(), public_key(config_.key_file()),
                   record::encode(requested_login(config_, call_))});
    return digest(parts);
}

std::optional<Login> Remembered::recall(const Clock& clock) const {
    auto login = record::decode<Login>(store_.get(name()));
    if (!login || login->holds_until <= clock.unix_seconds()) return std::nullopt;
    if (login->by_gcloud) return login;
    // The name may have passed to a new VM, with another id and other rules. Only its host key shows that.
    login->host_key_checking = "yes";
    return knows_host(*login) ? login : std::nullopt;
}

void Remembered::remember(const Login& login) const {
    store_.try_put(name(), record::encode(login));
}

}  // namespace iapssh::login
