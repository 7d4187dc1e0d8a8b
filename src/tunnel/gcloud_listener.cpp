#include "iapssh/tunnel/gcloud_listener.hpp"

#include "iapssh/gcloud/commands.hpp"
#include "iapssh/gcloud/failure.hpp"
#include "iapssh/gcloud/start_script.hpp"
#include "iapssh/os/child.hpp"
#include "iapssh/os/files.hpp"

namespace iapssh::tunnel {
namespace {

std::string stamp_of_credentials(const gcloud::Config& config) {
    return config.login_stamp() + os::file_identity(config.credential_source().path);
}

}  // namespace

void listen_with_gcloud(const gcloud::Program& gcloud, const Listening& listening, Deadline& deadline) {
    const gcloud::Config& config = gcloud.config();
    const auto explain = [&](const std::string& log) {
        return gcloud::explain(log, config, listening.vm, listening.port);
    };
    const os::Command command = gcloud::with_start_script(
        gcloud::listening_command(config, listening.vm, listening.port, listening.local_port));
    const std::string credentials = stamp_of_credentials(config);
    os::Lock slot = gcloud::wait_for_start_slot(deadline);
    os::Child child(command, {.input = listening.lifeline}, {});
    std::string log;
    for (bool is_ready = false;;) {
        const os::Child::News news = child.wait(listening.lifeline);
        log += news.err;
        if (os::has_hung_up(listening.lifeline)) return;
        if (news.status) throw explain(log);
        // gcloud prints nothing on stdout until it listens.
        if (!news.out.empty() && !std::exchange(is_ready, true)) {
            slot.release();
            listening.on_ready();
        }
        if (!is_ready) deadline.check("gcloud's tunnel");
        for (auto end = log.find('\n'); is_ready && end != std::string::npos; end = log.find('\n')) {
            const std::string line = log.substr(0, end);
            log.erase(0, end + 1);
            if (!gcloud::reports_error(line)) continue;
            listening.on_refusal(explain(line));
            if (stamp_of_credentials(config) != credentials) return;
        }
    }
}

}  // namespace iapssh::tunnel
