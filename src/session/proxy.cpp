#include "iapssh/session/proxy.hpp"

#include "iapssh/base/format.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/gce/retry.hpp"
#include "iapssh/os/processes.hpp"
#include "iapssh/session/leases.hpp"
#include "iapssh/session/report.hpp"
#include "iapssh/session/sockets.hpp"

namespace iapssh::session {
namespace {

constexpr unsigned most_openings = 6;  // sshd starts to drop connections at ten that have not logged in

// For the iapssh that started our ssh, which looks at the VM and tries again itself.
void carry_once(Backend& backend, tunnel::Stream& stream, const ProxyParams& params, Deadline& deadline) {
    const Socket socket(after_last(params.socket, '/'));
    const auto tell = [&](const Error& error) { session::tell(users_of(socket), error.about(stream.vm.label())); };
    os::leave_terminal();  // that of sshpass ends with the first call
    deadline.set_left(Milliseconds(params.milliseconds_left));
    stream.on_stage = [](tunnel::Stage stage) { send_report({.stage = stage}); };
    stream.silence_limit = Seconds(params.silence_seconds);
    if (params.silence_seconds > 0) {
        stream.on_silence = [&] {
            tell({sformat("nothing has come from the VM for {} s", params.silence_seconds), "Check the network"});
        };
    }
    Keeper keeper(socket, Seconds(params.persist_seconds), deadline.clock());
    if (!params.socket.empty()) {
        note_carrier(socket, os::own_id());
        stream.tick = keeper.interval();
        stream.on_tick = [&] {
            try {
                keeper.tick();
                stream.hung_up |= keeper.is_abandoned();
            } catch (const Error& error) {
                log::info(error.what());  // no reason to end the tunnel
            }
        };
    }
    try {
        backend.carry(stream, deadline);
    } catch (const Error& error) {
        send_report({.failure = error.failure()});
        if (stream.committed) tell(error);
        throw;
    }
    if (!stream.hung_up && !stream.input_ended) tell({"the VM or its tunnel ended the connection", ""});
}

}  // namespace

void carry_stream(Backend& backend, tunnel::Stream& stream, Deadline& deadline) {
    if (const auto params = own_params()) return carry_once(backend, stream, *params, deadline);
    const auto attempt = [&] {
        if (stream.hung_up || os::has_hung_up(stream.output)) return;
        os::Lock pace;
        if (stream.ssh) {
            pace = os::lock(digest({stream.vm.path(), std::to_string(stream.port)}), deadline, most_openings);
        }
        stream.on_settled = [&] {
            os::note_answer(deadline);
            pace.release();
        };
        backend.carry(stream, deadline);
    };
    gce::retry(deadline, attempt, {.look_at_vm = [&] { return backend.get(stream.vm, deadline); }});
}

}  // namespace iapssh::session
