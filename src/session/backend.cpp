#include "iapssh/session/backend.hpp"

#include "iapssh/base/format.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/gcloud/commands.hpp"
#include "iapssh/login/sources.hpp"
#include "iapssh/os/system.hpp"
#include "iapssh/session/report.hpp"

namespace iapssh::session {
namespace {

using login::Login;
using openssh::Call;

std::string native_obstacle(const gce::Endpoints& endpoints, const gcloud::Flags& flags) {
    if (!endpoints.obstacle.empty()) return endpoints.obstacle;
    if (auto flag = flags.beyond_native(); !flag.empty()) return "the flag " + flag;
    return endpoints.relay.empty() || endpoints.relay.starts_with("wss://") ? "" : "a relay without TLS";
}

}  // namespace

bool takes_default_credentials(Tunnel tunnel) {
    return tunnel == Tunnel::native;
}

bool Backend::is_native() {
    if (tunnel_ == Tunnel::native) {
        const std::string obstacle = native_obstacle(client_.endpoints(), config().flags());
        if (!obstacle.empty()) hand_over("native mode does not support " + obstacle);
    }
    return tunnel_ == Tunnel::native;
}

void Backend::hand_over(const std::string& reason) {
    if (!config().is_installed()) throw Error(reason + ", and gcloud is not there to take over", "Install gcloud");
    if (tunnel_.exchange(Tunnel::gcloud) == Tunnel::gcloud) return;
    log::warn("using gcloud, because " + reason);
    send_report({.warning = "using gcloud, because " + reason});
}

template <typename Native, typename Gcloud>
auto Backend::either(const Native& natively, const Gcloud& with_gcloud) -> decltype(with_gcloud()) {
    try {
        if (is_native()) return natively();
    } catch (const Error& error) {
        if (error.fault() != Fault::unsupported) throw;
        hand_over(error.cause());
    }
    return with_gcloud();
}

gce::InstanceList Backend::list(const std::string& project, Deadline& deadline) {
    return either([&] { return gce::list_instances(client_, project, deadline); },
                  [&] { return gcloud_.list(project, deadline); });
}

gce::Instance Backend::get(const gce::Vm& vm, Deadline& deadline) {
    if (vm.in_group()) throw Error("Compute Engine knows nothing of the hosts of a destination group", "");
    return either([&] { return gce::get_instance(client_, vm, deadline); }, [&] { return gcloud_.get(vm, deadline); });
}

std::optional<login::Access> Backend::read_access(const Call& call, const gce::Vm& vm, const login::Reading& reading,
                                                  bool by_api, Deadline& deadline) {
    const auto read = [&](const login::AccessReader& reader) {
        return login::read_access(reader, call, vm, reading, deadline);
    };
    if (by_api) return read(api_reader_);
    const auto natively = [&] {
        login::Access access = read(api_reader_);
        if (!reading.own_keys) login::require_native(access);
        return access;
    };
    return either(natively, [&] {
        if (reading.own_keys) credentials_.learn_federated_name(deadline);
        return reading.own_keys ? std::optional(read(gcloud_reader_)) : std::nullopt;
    });
}

std::optional<Login> Backend::enrol(const Call& call, const gce::Vm& vm, login::Scope scope, bool ask_gcloud,
                                    Deadline& deadline) {
    const auto with_gcloud = [&] {
        credentials_.learn_federated_name(deadline);
        return login::ask_gcloud(gcloud_, gcloud_reader_, call, vm, scope, ask_gcloud, deadline);
    };
    return either([&] { return login::ask_google(api_reader_, client_, call, vm, scope, deadline); }, with_gcloud);
}

std::optional<login::ProjectLogin> Backend::project_login(const Call& call, const gce::Vm& vm, Deadline& deadline) {
    if (is_native()) return std::nullopt;
    return std::optional<login::ProjectLogin>(std::in_place, gcloud_, gcloud_reader_, cache_, call, vm, deadline);
}

login::Standing Backend::standing(const gce::Vm& vm, const std::string& user, Deadline& deadline,
                                  const std::function<bool(const login::Standing&)>& enough) {
    return either([&] { return api_reader_.standing(vm, user, deadline, enough); },
                  [&] { return gcloud_reader_.standing(vm, user, deadline, enough); });
}

Words Backend::key_flags(const Call& call, const gce::Vm& vm, bool dry_run, Deadline& deadline) {
    return login::key_flags_for_gcloud(gcloud_reader_, call, vm, !dry_run, deadline);
}

void Backend::carry(tunnel::Stream& stream, Deadline& deadline) {
    // Once a stream is committed, no other tunnel may be tried, whatever went wrong.
    const auto last_of_all = [&](const auto& carry_once, const auto& means) {
        try {
            carry_once(means, stream, deadline);
        } catch (const Error& error) {
            throw stream.committed ? error.as(Fault::other) : error;
        }
    };
    either([&] { last_of_all(tunnel::carry_natively, client_); },
           [&] { last_of_all(tunnel::carry_with_gcloud, gcloud_); });
}

tunnel::Listen Backend::listener() {
    if (is_native()) return {};
    return [this](const auto& listening, auto& deadline) { tunnel::listen_with_gcloud(gcloud_, listening, deadline); };
}

std::string Backend::describe_tunnel(const gce::Vm& vm, int port) {
    if (!is_native()) return os::describe(gcloud::tunnel_command(config(), vm, port));
    return sformat("# a native tunnel to port {} of {}, through {}", port, vm.label(), client_.relay_base());
}

Words Backend::proxy_command(const gce::Vm& vm, int port, Seconds wait) {
    Words words = {os::own_executable(), "proxy", "--ssh", "--tunnel=" + name(), sformat("--wait={}", wait.count())};
    append(words, log_flags_);
    append(words, config().flags().words({gcloud::Reach::all, gcloud::Reach::tunnel, gcloud::Reach::own}));
    append(words, {vm.path(), std::to_string(port)});
    return words;
}

}  // namespace iapssh::session
