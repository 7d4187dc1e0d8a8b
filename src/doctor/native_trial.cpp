#include "iapssh/doctor/native_trial.hpp"

#include <csignal>

#include "iapssh/openssh/intent.hpp"

namespace iapssh::doctor {
namespace {

void await_greeting(session::Backend& backend, const resolve::Target& target) {
    const std::string obstacle = backend.config().flags().beyond_native();
    if (!obstacle.empty()) throw Error("it does not support " + obstacle, "");

    const os::Pipe silent = os::make_pipe();
    const os::Pipe heard = os::make_pipe();
    tunnel::Stream stream{.vm = target.vm,
                          .port = openssh::port_of(target.call).value_or(22),
                          .input = silent.read.get(),
                          .output = heard.write.get(),
                          .ssh = true,
                          .tick = Milliseconds(1)};
    stream.on_tick = [&] { stream.hung_up = true; };  // ticks begin with the greeting
    Deadline deadline = Deadline::for_one_try(backend.clock);
    tunnel::carry_natively(backend.credentials, stream, deadline);
    if (!stream.committed) std::raise(SIGINT);  // only a signal ends it sooner, and that was meant for doctor
}

}  // namespace

Check try_native_tunnel(session::Backend& backend, const resolve::Target& target) {
    try {
        await_greeting(backend, target);
        return {"native",
                Status::ok,
                "the native tunnel reaches it too, and is faster than gcloud's. To switch:",
                {"iapssh init --tunnel=native"}};
    } catch (const Error& error) {
        return {"native", Status::skip, "keep gcloud's tunnel, as the native one fails here: " + error.cause()};
    }
}

}  // namespace iapssh::doctor
