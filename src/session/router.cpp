#include "iapssh/session/router.hpp"

#include "iapssh/gcloud/commands.hpp"
#include "iapssh/login/first_contact.hpp"
#include "iapssh/login/keys.hpp"
#include "iapssh/os/sockets.hpp"
#include "iapssh/session/commands.hpp"
#include "iapssh/session/holds.hpp"
#include "iapssh/session/master.hpp"
#include "iapssh/session/retry.hpp"

namespace iapssh::session {
namespace {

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

// A call that does not check host keys can use an open connection that did, such as one from "iapssh open".
Call fitted_to_open(const Call& call, const gcloud::Config& config, const gce::Vm& vm) {
    if (openssh::host_key_checking(call) != "no" || os::socket_is_live(Socket(config, call, vm).path())) return call;
    Call checking = call;
    checking.options.insert(checking.options.begin(), keyword("StrictHostKeyChecking", "accept-new"));
    const bool fits = !openssh::needs_own_connection(call) || openssh::control_operation(call);
    return fits && os::socket_is_live(Socket(config, checking, vm).path()) ? checking : call;
}

}  // namespace

bool Router::shares(const Call& call) const {
    return circumstances_.reuse && !openssh::needs_own_connection(call);
}

os::Command Router::command_for(const Call& call, const gce::Vm& vm, const std::optional<login::Login>& login,
                                const std::string& socket) {
    if (login) {
        return session_command(call, vm, *login, backend_.proxy_command(vm, login->port, deadline_.wait()), socket);
    }
    if (call.tool == openssh::Tool::sftp) return sftp_with_gcloud(call, vm);

    openssh::Options options = {keyword("ControlMaster", "no"), keyword("ControlPath", "none")};
    options = options + openssh::session_options(call) + keep_alive();
    if (openssh::first_value(call, "connecttimeout")) {
        options.push_back(keyword("ConnectTimeout", std::to_string(deadline_.wait().count())));
    }
    const auto flags = login::FirstContact(backend_.config(), call, vm, deadline_).key_flags();
    return gcloud::session_command(backend_.config(), call, vm, flags.words, options, circumstances_.run.has_value());
}

void Router::open_ahead(const Call& given, const gce::Vm& vm) {
    const Call call = fitted_to_open(given, backend_.config(), vm);
    if (!shares(call)) return;
    if (circumstances_.run) hold(Socket(backend_.config(), call, vm), *circumstances_.run, openssh::host_of(call));
    open_master_ahead(backend_, runner_, call, vm, circumstances_.persist, deadline_);
}

os::Command Router::connect(const Call& given, const gce::Vm& vm) {
    const Call call = circumstances_.reuse ? fitted_to_open(given, backend_.config(), vm) : given;
    const Socket socket(backend_.config(), call, vm);
    if (const auto operation = openssh::control_operation(call)) {
        if (!socket.answers()) throw Error("no connection is open", "");
        return control_command(socket.path(), *operation, call.options);
    }
    try {
        if (shares(call)) {
            if (circumstances_.run) hold(socket, *circumstances_.run, openssh::host_of(call));
            const auto login = open_master(backend_, runner_, call, vm, circumstances_.persist, deadline_);
            return command_for(call, vm, login, socket.path());
        }
    } catch (const Error& error) {
        if (error.fault() != Fault::needs_prompt || !circumstances_.can_prompt) throw;
    }
    return connect_alone(call, vm);
}

os::Command Router::connect_alone(const Call& call, const gce::Vm& vm) {
    const gcloud::Config& config = backend_.config();
    login::ensure_key_pair(config.key_file(), circumstances_.can_prompt, runner_, deadline_);
    const auto login = retried(deadline_, [&] { return backend_.ask_own_login(call, vm, deadline_); },
                               {.look_at_vm = [&] { return backend_.get(vm, deadline_); }});

    // A command that is exec'd gets one try. So a key that may be new is first seen to work, on a connection that ends
    // at once. A gcloud waits for the key that it enrols, but not for one that a parallel gcloud has.
    const login::FirstContact contact(config, call, vm, deadline_);
    const bool doubtful = login ? contact.key_may_be_on_its_way()
                                : circumstances_.run && (!contact.key_has_worked() || contact.key_may_be_on_its_way());
    if (doubtful && ((login && login->new_key) || !login::Remembered(config, call, vm).recall(deadline_.clock()))) {
        try {
            open_master(backend_, runner_, call, vm, Seconds(1), deadline_);
        } catch (const Error& error) {
            if (error.fault() != Fault::needs_prompt) throw;
        }
    }
    return command_for(call, vm, login, "");
}

std::vector<os::Command> Router::preview(const Call& given, const gce::Vm& vm) {
    const gcloud::Config& config = backend_.config();
    const Call call = circumstances_.reuse ? fitted_to_open(given, config, vm) : given;
    const Socket socket(config, call, vm);
    const auto read_login = [&] {
        return retried(deadline_, [&] { return backend_.preview_login(call, vm, deadline_); });
    };
    if (const auto operation = openssh::control_operation(call)) {
        return {control_command(socket.path(), *operation, call.options)};
    }
    if (!shares(call)) return {command_for(call, vm, read_login(), "")};
    if (const auto master = socket.answers() ? socket.master() : std::nullopt) {
        return {command_for(call, vm, master->login, socket.path())};
    }

    std::vector<os::Command> commands;
    auto login = login::Remembered(config, call, vm).recall(deadline_.clock());
    if (!login) login = read_login();
    if (!login) {
        const auto flags = login::FirstContact(config, call, vm, deadline_).key_flags();
        commands.push_back(gcloud::login_command(config, call, vm, flags.words));
        login = login::requested_login(config, call);
    }
    commands.push_back(master_command(call, vm, *login, backend_.proxy_command(vm, login->port, deadline_.wait()),
                                      socket.path(), circumstances_.persist));
    commands.push_back(command_for(call, vm, login, socket.path()));
    return commands;
}

}  // namespace iapssh::session
