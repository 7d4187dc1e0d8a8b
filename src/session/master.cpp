#include "iapssh/session/master.hpp"

#include "iapssh/openssh/intent.hpp"
#include "iapssh/session/commands.hpp"
#include "iapssh/session/report.hpp"

namespace iapssh::session {

os::Command master_command(Backend& backend, const MasterRequest& request, const login::Login& login,
                           const Deadline& deadline) {
    return master_command(request.call, request.vm, login,
                          backend.proxy_command(request.vm, login.port, deadline.wait()), request.socket.path(),
                          request.persist, request.password != login::Password::none);
}

void start_master(Backend& backend, os::Runner& runner, const MasterRequest& request, const login::Login& login,
                  Deadline& deadline) {
    const auto& [call, vm, socket, persist, password] = request;
    const std::string account = backend.principal();
    socket.announce({openssh::host_of(call), vm, login, account, backend.name(), deadline.clock().unix_seconds()});
    // A master whose record was damaged needed nothing else.
    if (socket.answers()) return;
    const ProxyParams params{
        .socket = socket.path(), .silence_seconds = silence_limit(call).count(), .persist_seconds = persist.count()};
    const SshResult result =
        run_reporting(runner, master_command(backend, request, login, deadline), params, deadline, password);
    if (!socket.answers()) {
        if (result.run.status != 0) throw failure_of(result, login, account);
        throw Error("the shared connection ended as soon as it was open", "Raise 'persist'", Fault::network);
    }
    os::note_answer(deadline);
}

}  // namespace iapssh::session
