#include "iapssh/session/router.hpp"

#include "iapssh/gce/retry.hpp"
#include "iapssh/gcloud/commands.hpp"
#include "iapssh/login/first_contact.hpp"
#include "iapssh/login/keys.hpp"
#include "iapssh/os/processes.hpp"
#include "iapssh/os/sockets.hpp"
#include "iapssh/session/leases.hpp"

namespace iapssh::session {
namespace {

using login::Login;
using openssh::Call;
using openssh::keyword;

// There is no "gcloud compute sftp", so sftp runs an iapssh that execs "gcloud compute ssh".
os::Command sftp_with_gcloud(Call call, const gce::Vm& vm) {
    const std::string user = openssh::user_of(call);
    call.options.push_back(keyword("Port", std::to_string(openssh::port_of(call).value_or(22))));
    call.operands =
        openssh::operands_for(call, (user.empty() ? "" : user + "@") + vm.name + "." + vm.zone + "." + vm.project);
    call.long_options.insert(call.long_options.end(), {{"reuse", "no"}, {"direct", ""}});
    return through_own_ssh(call);
}

}  // namespace

// A call that does not check host keys can use an open connection that did, such as one from "iapssh open".
Router::Way Router::way_for(const Call& call, const gce::Vm& vm) const {
    Way own{call, Socket(backend_.config(), call, vm)};
    const bool may_use_other = options_.reuse && openssh::host_key_checking(call) == "no" &&
                               (shares(call) || openssh::control_operation(call));
    if (!may_use_other || os::socket_is_live(own.socket.path())) return own;
    Call checking = call;
    checking.options.insert(checking.options.begin(), keyword("StrictHostKeyChecking", "accept-new"));
    Way other{checking, Socket(backend_.config(), checking, vm)};
    return os::socket_is_live(other.socket.path()) ? other : own;
}

bool Router::shares(const Call& call) const {
    // In a run a forward is to last between the calls, as it does on OpenSSH's own master.
    return options_.reuse && !openssh::needs_own_connection(call) &&
           (options_.run || openssh::forwards_of(call).empty());
}

std::optional<Login> Router::login_for(const Way& way, const gce::Vm& vm, Purpose purpose) {
    const auto access = get_login(backend_, runner_, way.call, vm, purpose, options_, deadline_);
    return access ? std::optional(access->login) : std::nullopt;
}

os::Command Router::command_for(const Call& call, const gce::Vm& vm, const std::optional<Login>& login,
                                const Control& control) {
    if (login) {
        return session_command(call, vm, *login, backend_.proxy_command(vm, login->port, deadline_.wait()), control);
    }
    if (call.tool == openssh::Tool::sftp) return sftp_with_gcloud(call, vm);

    openssh::Options options = control.options() + openssh::session_options(call) + keep_alive();
    if (openssh::first_value(call, "connecttimeout")) {
        options.push_back(keyword("ConnectTimeout", std::to_string(deadline_.wait().count())));
    }
    const Words flags =
        gce::retried(deadline_, [&] { return backend_.key_flags(call, vm, options_.plan != nullptr, deadline_); },
                     {[&] { return backend_.get(vm, deadline_); }});
    return gcloud::session_command(backend_.config(), call, vm, flags, options, options_.run.has_value());
}

void Router::open_ahead(const Call& given, const gce::Vm& vm) {
    const Way way = way_for(given, vm);
    if (!shares(way.call)) return;
    if (options_.run) lease(way.socket, *options_.run, openssh::host_of(way.call));
    if (!way.socket.answers()) login_for(way, vm, Purpose::ahead);
}

Login Router::use_master(const Way& way, const gce::Vm& vm, int caller) {
    const bool calls = options_.plan == nullptr;
    if (calls && options_.run) lease(way.socket, *options_.run, openssh::host_of(way.call));
    if (calls) note_caller(way.socket, caller);
    const auto master = way.socket.open_master();
    return master ? master->login : *login_for(way, vm, Purpose::share);
}

std::optional<Login> Router::try_master(const Way& way, const gce::Vm& vm, int caller) {
    try {
        if (shares(way.call)) return use_master(way, vm, caller);
    } catch (const Error& error) {
        if (error.fault() != Fault::needs_prompt || !options_.can_prompt) throw;
    }
    return std::nullopt;
}

os::Command Router::share(const Call& given, const gce::Vm& vm) {
    const Way way = way_for(given, vm);
    return command_for(way.call, vm, use_master(way, vm, os::own_id()), {way.socket.path()});
}

os::Command Router::connect(const Call& given, const gce::Vm& vm) {
    const Way way = way_for(given, vm);
    if (const auto operation = openssh::control_operation(way.call)) {
        const bool acts = options_.plan == nullptr;
        if (acts && !way.socket.answers()) throw Error("no connection is open", "");
        if (acts && *operation == "forward") way.socket.note_forwards();
        return control_command(way.socket.path(), *operation, way.call.options);
    }
    if (const auto login = try_master(way, vm, os::own_id())) {
        return command_for(way.call, vm, login, {way.socket.path()});
    }
    const auto login = login_for(way, vm, Purpose::own);
    return command_for(way.call, vm, login, list_forwards(way.call, vm, login));
}

Router::Prepared Router::prepare(const Call& given, const gce::Vm& vm, const os::Process& caller) {
    const Way way = way_for(given, vm);
    if (const auto login = try_master(way, vm, caller.id)) return {*login, {way.socket.path()}};
    return {*login_for(way, vm, Purpose::other_program), {}};
}

Control Router::list_forwards(const Call& call, const gce::Vm& vm, const std::optional<Login>& login) {
    const Words forwards = openssh::forwards_of(call);
    if (forwards.empty() || options_.plan != nullptr) return {};
    const Socket socket = Socket::of_own();
    note_caller(socket, os::own_id());
    note_carrier(socket, os::own_id());
    socket.announce({openssh::host_of(call), vm, login.value_or(login::requested_login(backend_.config(), call)),
                     backend_.principal(), backend_.name(), deadline_.clock().unix_seconds(), forwards});
    return {socket.path(), true};
}

}  // namespace iapssh::session
