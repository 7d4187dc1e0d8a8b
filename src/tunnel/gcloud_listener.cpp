#include "iapssh/tunnel/gcloud_listener.hpp"

#include "iapssh/gcloud/commands.hpp"
#include "iapssh/gcloud/failure.hpp"
#include "iapssh/gcloud/start_script.hpp"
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
    const os::Pipe out = os::make_pipe();
    const os::Pipe err = os::make_pipe();
    os::Lock slot = gcloud::wait_for_start_slot(deadline);
    std::string log;
    bool is_ready = false;
    bool is_outdated = false;

    const auto poll = [&] {
        log += os::drain(err.read.get());
        // gcloud prints nothing on stdout until it listens.
        if (!os::drain(out.read.get()).empty() && !std::exchange(is_ready, true)) {
            slot.release();
            listening.on_ready();
        }
        if (!is_ready) return deadline.check("gcloud's tunnel");
        for (auto end = log.find('\n'); end != std::string::npos; end = log.find('\n')) {
            const std::string line = log.substr(0, end);
            log.erase(0, end + 1);
            if (!gcloud::reports_error(line)) continue;
            listening.on_refusal(explain(line));
            is_outdated = stamp_of_credentials(config) != credentials;
        }
    };
    const auto is_unwanted = [&](const std::string& /*out*/) {
        return is_outdated || os::has_hung_up(listening.lifeline);
    };
    gcloud.runner().run(command, {.timeout = std::nullopt,
                                  .input = listening.lifeline,
                                  .output = out.write.get(),
                                  .error = err.write.get(),
                                  .poll = poll,
                                  .enough = is_unwanted});
    if (!is_unwanted("")) throw explain(log + os::drain(err.read.get()));
}

}  // namespace iapssh::tunnel
