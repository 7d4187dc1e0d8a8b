#include "iapssh/session/master.hpp"

#include "iapssh/base/format.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/gcloud/commands.hpp"
#include "iapssh/gcloud/failure.hpp"
#include "iapssh/gcloud/start_script.hpp"
#include "iapssh/login/enrol.hpp"
#include "iapssh/login/first_contact.hpp"
#include "iapssh/login/keys.hpp"
#include "iapssh/session/commands.hpp"
#include "iapssh/session/leases.hpp"
#include "iapssh/session/mux.hpp"
#include "iapssh/session/report.hpp"

namespace iapssh::session {
namespace {

// gcloud waits for a minute, in silence, for a key that it has written.
constexpr Seconds gclouds_patience{90};

Seconds persist_of(const MasterRequest& request, const login::Login& login) {
    const Seconds persist = request.persist.value_or(Seconds(1));
    // Its master has to outlast gcloud's own end.
    return login.by_gcloud && request.persist && persist.count() != 0 ? std::max(persist, Seconds(5)) : persist;
}

// Its ssh says as whom it has logged in, and under which name it knows the VM.
os::Command by_gcloud(Backend& backend, const MasterRequest& request, const login::Login& login, const Words& flags) {
    using openssh::keyword;
    using openssh::operator+;
    openssh::Call call{
        openssh::Tool::ssh,
        {{'T'}, {'p', std::to_string(login.port)}, keyword("StrictHostKeyChecking", login.host_key_checking)},
        {request.vm.name}};
    if (const auto user = openssh::user_of(request.call); !user.empty()) call.options.push_back({'l', user});
    const auto options =
        openssh::Options{keyword("PermitLocalCommand", "yes"), keyword("LocalCommand", "echo '<%r@%n>'")} +
        master_options(request.call, request.socket.path(), persist_of(request, login),
                       request.password != login::Password::none);
    return gcloud::unattended(gcloud_command(backend.config(), call, request.vm, login, options, false, flags));
}

// gclouds that enrol at once conflict, so the first goes alone, as does one that has failed beside others.
SshResult run_gcloud(Backend& backend, const MasterRequest& request, const login::Login& login, Deadline& deadline) {
    const gcloud::Config& config = backend.config();
    const login::FirstContact contact(config, request.vm, deadline);
    const std::string user = login::requested_login(config, request.call).user;
    const auto is_first = [&] { return !login.own_keys && !contact.has_logged_in(user); };
    os::Lock turn = is_first() || request.has_failed ? contact.take_turn() : os::Lock();
    if (!is_first() && !request.has_failed) turn.release();
    if (is_first() && login::is_job_key(config.key_file())) enrol_in_os_login_alone(backend, request, deadline);

    const os::Lock slot = gcloud::wait_for_start_slot(deadline);
    const login::KeptHostKeys kept(login, deadline);
    deadline.set_left(std::max<Milliseconds>(deadline.left(), turn ? gclouds_patience : Seconds(0)));
    const os::Command command = gcloud::with_start_script(by_gcloud(backend, request, login, {}));
    SshResult result = run_reporting(backend.runner, command, {}, deadline, request.password);
    if (contains(result.run.err, " ssh metadata")) {
        contact.note_write();
        log::announce(sformat("gcloud has enrolled the key {} for user {} in the metadata of {}", config.key_file(),
                              login.user,
                              contains(result.run.err, "instance ssh metadata") ? request.vm.label()
                                                                                : "the project " + request.vm.project));
    }
    if (result.run.status == 0 && !login.own_keys) contact.note_login(user);
    return result;
}

// No proxy of iapssh's has seen that connection. So only words can tell that it was the VM that refused.
Error failure_with_gcloud(Backend& backend, const gce::Vm& vm, SshResult result, const login::Login& login) {
    const std::string& said = result.run.err;
    if (result.report.prompted || contains(said, "Permission denied (") || contains(said, "Too many authentication")) {
        result.report.stage = tunnel::Stage::host_key_accepted;
        return failure_of(result, login, backend.principal());
    }
    if (contains(said, "Host key verification failed")) {
        return {"ssh does not trust its host key", "Run 'gcloud compute ssh " + vm.arguments() + "' to see why",
                Fault::host_key};
    }
    const Error error = gcloud::explain(said, backend.config(), vm, login.port);
    return result.run.status == gcloud::bad_usage ? error.as(Fault::other) : error;
}

}  // namespace

std::string enrol_in_os_login_alone(Backend& backend, const MasterRequest& request, Deadline& deadline) {
    const gcloud::Config& config = backend.config();
    Words flags = {"--dry-run"};
    // There a job's key may always expire.
    if (login::is_job_key(config.key_file()) &&
        !contains(join(config.flags().words({gcloud::Reach::login}), " "), "--ssh-key-expir")) {
        flags.push_back(sformat("--ssh-key-expire-after={}h", login::job_key_lifetime.count()));
    }
    const os::Command command = by_gcloud(backend, request, login::requested_login(config, request.call), flags);
    const std::string printed = backend.gcloud.run(command, deadline).out;
    return after_last(printed.substr(0, printed.rfind("@compute.")), ' ');
}

os::Command master_command(Backend& backend, const MasterRequest& request, const login::Login& login,
                           const Deadline& deadline) {
    using openssh::operator+;
    if (login.by_gcloud) return by_gcloud(backend, request, login, {});
    const auto& [call, vm, socket, persist, password, has_failed] = request;
    return openssh::command_for(
        {openssh::Tool::ssh,
         login_options(login, backend.proxy_command(vm, login.port, deadline.wait())) +
             master_options(call, socket.path(), persist_of(request, login), password != login::Password::none),
         {openssh::alias_of(call)}});
}

void start_master(Backend& backend, const MasterRequest& request, login::Login& login, Deadline& deadline) {
    const auto& [call, vm, socket, persist, password, has_failed] = request;
    Master master{
        openssh::host_of(call),         vm, login, backend.principal(), login.by_gcloud ? "gcloud" : backend.name(),
        deadline.clock().unix_seconds()};
    socket.announce(master);
    // A master whose record was damaged needed nothing else.
    if (socket.answers()) return;
    const ProxyParams params{.socket = socket.path(),
                             .silence_seconds = silence_limit(call).count(),
                             .persist_seconds = persist_of(request, login).count()};
    const SshResult result = login.by_gcloud
                                 ? run_gcloud(backend, request, login, deadline)
                                 : run_reporting(backend.runner, master_command(backend, request, login, deadline),
                                                 params, deadline, password);
    const bool is_open = socket.answers();
    if (!is_open && result.run.status != 0) {
        throw login.by_gcloud ? failure_with_gcloud(backend, vm, result, login)
                              : failure_of(result, login, master.account);
    }
    if (!is_open && persist) {
        throw Error("the shared connection ended as soon as it was open", "Raise 'persist'", Fault::network);
    }
    if (const Words told = split(between(result.run.out, "<", ">"), '@'); login.by_gcloud && told.size() == 2) {
        login.user = told[0];
        login.host_key_alias = told[1];
        master.login = login;
        socket.announce(master);
        // No proxy of iapssh's carries it, so it is itself what "close" kills should it stall.
        if (const auto process = process_of_master(socket)) note_carrier(socket, process->id);
    }
    os::note_answer(deadline);
}

}  // namespace iapssh::session
