#include "iapssh/session/backend.hpp"

#include "iapssh/base/format.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/gce/api.hpp"
#include "iapssh/gcloud/commands.hpp"
#include "iapssh/os/system.hpp"
#include "iapssh/session/report.hpp"

namespace iapssh::session {
namespace {

std::string tunnel_obstacle(const gcloud::Config& config) {
    if (auto flag = config.flags().beyond_native(); !flag.empty()) return "the flag " + flag;
    const std::string relay = config.flags().value("iap-tunnel-url-override");
    return relay.empty() || relay.starts_with("wss://") ? config.obstacle() : "a relay without TLS";
}

}  // namespace

Backend::Backend(const openssh::LongOptions& flags, Choices choices, const os::Store& cache, Machine machine)
    : config_(gcloud::Flags(flags), choices.tunnel == Tunnel::native),
      clock(machine.clock),
      runner(machine.runner),
      credentials(gcloud, machine.http),
      client(machine.http, credentials),
      reader(client, credentials, config_, cache),
      choices_(std::move(choices)),
      cache_(cache),
      is_native_(choices_.tunnel == Tunnel::native) {}

bool Backend::is_native() {
    if (const std::string obstacle = is_native_ ? tunnel_obstacle(config_) : ""; !obstacle.empty()) {
        hand_over("the native tunnel does not support " + obstacle);
        is_native_ = false;
    }
    return is_native_;
}

void Backend::hand_over(const std::string& reason) {
    if (choices_.tunnel == Tunnel::gcloud) return log::info("using gcloud, because " + reason);
    if (!config_.is_installed()) throw Error(reason + ", and gcloud is not there to take over", "Install gcloud");
    if (has_warned_.exchange(true)) return;
    log::warn("using gcloud, because " + reason);
    send_report({.warning = "using gcloud, because " + reason});
}

std::string Backend::known_obstacle() const {
    if (choices_.login_by_gcloud) return "the setting 'login' says so";
    const std::string obstacle = config_.obstacle();
    return obstacle.empty() ? cache_.get(note_name("cut-off-")) : "iapssh's own client does not support " + obstacle;
}

std::string Backend::obstacle(Deadline& deadline) {
    if (execs_gcloud()) return "the setting 'reuse' is no";
    return with_own_client([&] { credentials.endpoints(deadline); }, deadline).value_or("");
}

std::optional<std::string> Backend::with_own_client(const std::function<void()>& work, Deadline& deadline) {
    std::string reason = known_obstacle();
    const auto started = clock.now();
    // gcloud may have a way out that iapssh cannot see. But one failure, or one after an answer, is only a failure.
    for (int tries = 1; reason.empty(); ++tries) {
        try {
            work();
            if (client.has_answer()) cache_.try_put(note_name("reached-"), "");
            return std::nullopt;
        } catch (const Error& error) {
            const bool is_cut_off = client.is_cut_off() && error.fault() != Fault::timed_out &&
                                    config_.is_installed() && !cache_.has(note_name("reached-"));
            if (error.fault() != Fault::unsupported && !is_cut_off) throw;
            if (error.fault() != Fault::unsupported && tries == 1) continue;
            reason = error.cause();
            // Other calls find out for themselves, unless that takes long.
            if (is_cut_off && clock.now() - started > Seconds(15)) cache_.try_put(note_name("cut-off-"), reason);
            deadline.restart();
        }
    }
    if (!choices_.login_by_gcloud) hand_over(reason);
    return reason;
}

gce::InstanceList Backend::list(const std::string& project, Deadline& deadline) {
    gce::InstanceList found;
    const auto read = [&] { found = gce::list_instances(client, project, deadline); };
    return execs_gcloud() || with_own_client(read, deadline) ? gcloud.list(project, deadline) : found;
}

gce::Instance Backend::get(const gce::Vm& vm, Deadline& deadline) {
    if (vm.in_group()) throw Error("Compute Engine knows nothing of the hosts of a destination group", "");
    gce::Instance found;
    const auto read = [&] { found = gce::get_instance(client, vm, deadline); };
    return execs_gcloud() || with_own_client(read, deadline) ? gcloud.get(vm, deadline) : found;
}

void Backend::carry(tunnel::Stream& stream, Deadline& deadline) try {
    try {
        if (is_native()) return tunnel::carry_natively(credentials, stream, deadline);
    } catch (const Error& error) {
        if (error.fault() != Fault::unsupported || stream.committed) throw;
        hand_over(error.cause());
        is_native_ = false;
    }
    tunnel::carry_with_gcloud(gcloud, stream, deadline);
} catch (const Error& error) {
    // Once a stream is committed, no other tunnel may be tried, whatever went wrong.
    throw stream.committed ? error.as(Fault::other) : error;
}

tunnel::Listen Backend::listener() {
    if (is_native()) return {};
    return [this](const auto& listening, auto& deadline) { tunnel::listen_with_gcloud(gcloud, listening, deadline); };
}

std::string Backend::describe_tunnel(const gce::Vm& vm, int port) {
    if (!is_native()) return os::describe(gcloud::tunnel_command(config_, vm, port));
    return sformat("# a native tunnel to port {} of {}, through {}", port, vm.label(),
                   config_.endpoints().relay_base());
}

Words Backend::proxy_command(const gce::Vm& vm, int port, Seconds wait) {
    Words words = {os::own_executable(), "proxy", "--ssh", "--tunnel=" + name(), sformat("--wait={}", wait.count())};
    append(words, choices_.log_flags);
    append(words, config_.flags().words({gcloud::Reach::all, gcloud::Reach::tunnel, gcloud::Reach::own}));
    append(words, {vm.path(), std::to_string(port)});
    return words;
}

}  // namespace iapssh::session
