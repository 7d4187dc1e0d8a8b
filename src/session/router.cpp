#include "iapssh/session/router.hpp"

#include "iapssh/os/processes.hpp"
#include "iapssh/os/sockets.hpp"
#include "iapssh/session/connections.hpp"
#include "iapssh/session/forwards.hpp"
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
    Call whole = call;
    if (call.tool == openssh::Tool::ssh) whole.options = login::ssh_flags_of(backend_.config()).options + call.options;
    return options_.reuse && can_share(whole, options_.run.has_value());
}

std::optional<Login> Router::login_for(const Way& way, const gce::Vm& vm, Purpose purpose) {
    if (options_.check_vm && options_.plan == nullptr) options_.check_vm(vm, deadline_);
    return get_login(backend_, way.call, vm, way.socket, purpose, options_, deadline_);
}

os::Command Router::command_for(const Call& call, const gce::Vm& vm, const Login& login, const Control& control) {
    if (!login.by_gcloud || (!control.socket.empty() && !control.listens)) {
        return session_command(call, vm, login, backend_.proxy_command(vm, login.port, deadline_.wait()), control);
    }
    if (call.tool == openssh::Tool::sftp) return sftp_with_gcloud(call, vm);

    openssh::Options options = control.options() + openssh::session_options(call) + keep_alive();
    if (openssh::first_value(call, "connecttimeout")) {
        options.push_back(keyword("ConnectTimeout", std::to_string(deadline_.wait().count())));
    }
    return gcloud_command(backend_.config(), call, vm, login, options, options_.run.has_value());
}

void Router::open_ahead(const Call& given, const gce::Vm& vm) {
    const Way way = way_for(given, vm);
    if (!shares(way.call)) return;
    if (options_.run) lease(way.socket, *options_.run, openssh::host_of(way.call));
    if (!way.socket.answers()) login_for(way, vm, Purpose::ahead);
}

Login Router::use_master(const Way& way, const gce::Vm& vm, int caller) {
    const bool calls = options_.plan == nullptr;
    if (calls && options_.run) {
        claim_forwards(way.call, vm, way.socket, *options_.run, runner_, deadline_);
        lease(way.socket, *options_.run, openssh::host_of(way.call));
    }
    if (calls) note_caller(way.socket, caller);
    const auto master = way.socket.open_master();
    Login login = master ? master->login : *login_for(way, vm, Purpose::share);
    if (calls && options_.run) way.socket.change_forwards(listed_forwards(way.call), {});
    return login;
}

std::optional<Login> Router::try_master(const Way& way, const gce::Vm& vm, int caller) {
    try {
        if (shares(way.call)) return use_master(way, vm, caller);
    } catch (const Error& error) {
        if (error.fault() != Fault::needs_prompt || !options_.can_prompt) throw;
    }
    return std::nullopt;
}

Login Router::own_login(const Way& way, const gce::Vm& vm) {
    // A call that shares is here because its master has just come as far as a prompt, with the Login on its record.
    const auto tried = shares(way.call) ? way.socket.master() : std::nullopt;
    return tried ? tried->login : *login_for(way, vm, Purpose::own);
}

Socket Router::share(const Call& given, const gce::Vm& vm) {
    const Way way = way_for(given, vm);
    use_master(way, vm, os::own_id());
    return way.socket;
}

os::Command Router::control(const Way& way, const std::optional<NamedMaster>& named, const std::string& operation) {
    // A script's -S must never end the connection that others share. Ansible's ControlPath stands for that one.
    const bool is_named = named && (openssh::has_letter(way.call, "S") || os::socket_is_live(named->socket().path()));
    const Socket& socket = is_named ? named->socket() : way.socket;
    if (options_.plan == nullptr) {
        if (!socket.answers()) throw Error("no connection is open", "");
        note_control(socket, way.call);
        if (is_named && (operation == "exit" || operation == "stop")) named->unlink();
    }
    return control_command(socket.path(), operation, way.call.options);
}

os::Command Router::connect(const Call& given, const gce::Vm& vm) {
    const Way way = way_for(given, vm);
    const auto named = NamedMaster::of(way.call, vm, options_.run.has_value());
    if (const auto operation = openssh::control_operation(way.call)) return control(way, named, *operation);
    if (const auto master = named && !named->is_to_start() ? named->socket().open_master() : std::nullopt) {
        const std::string user = openssh::user_of(way.call);
        const bool fits = (user.empty() || user == master->login.user) &&
                          openssh::port_of(way.call).value_or(master->login.port) == master->login.port;
        if (fits && options_.plan == nullptr) note_caller(named->socket(), os::own_id());
        if (fits) return command_for(way.call, vm, shared_login_.emplace(master->login), {named->socket().path()});
    }
    shared_login_ = try_master(way, vm, os::own_id());
    if (shared_login_) return command_for(way.call, vm, *shared_login_, {way.socket.path()});
    const Login login = options_.reuse ? own_login(way, vm) : *login_for(way, vm, Purpose::exec);
    return command_for(way.call, vm, login, list_own(way.call, vm, login, named));
}

Router::Prepared Router::prepare(const Call& given, const gce::Vm& vm, const os::Process& caller) {
    const Way way = way_for(given, vm);
    if (const auto login = try_master(way, vm, caller.id)) return {*login, {way.socket.path()}};
    return {own_login(way, vm), {}};
}

Control Router::list_own(const Call& call, const gce::Vm& vm, const Login& login,
                         const std::optional<NamedMaster>& named) {
    const bool is_master = named && named->is_to_start();
    if ((openssh::forwards_of(call).empty() && !is_master) || options_.plan != nullptr) return {};
    if (is_master) named->link();
    const Socket socket = is_master ? named->socket() : Socket::of_own();
    announce_own(
        socket, call,
        {openssh::host_of(call), vm, login, backend_.principal(), backend_.name(), deadline_.clock().unix_seconds()},
        is_master);
    return {socket.path(), true, is_master ? openssh::first_value(call, "controlpersist").value_or("no") : "no"};
}

}  // namespace iapssh::session
