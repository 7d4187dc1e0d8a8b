#include "iapssh/session/master.hpp"

#include "iapssh/base/log.hpp"
#include "iapssh/login/first_contact.hpp"
#include "iapssh/login/keys.hpp"
#include "iapssh/session/commands.hpp"
#include "iapssh/session/report.hpp"
#include "iapssh/session/retry.hpp"

namespace iapssh::session {
namespace {

using login::Login;

// One call's attempts to start a master. The key pair must exist.
class Starter {
public:
    Starter(Backend& backend, os::Runner& runner, const openssh::Call& call, const gce::Vm& vm, const Socket& socket,
            Seconds persist, Deadline& deadline)
        : backend_(backend),
          runner_(runner),
          call_(call),
          vm_(vm),
          socket_(socket),
          persist_(persist),
          deadline_(deadline),
          contact_(backend.config(), call, vm, deadline),
          remembered_(backend.config(), call, vm),
          login_(remembered_.recall(deadline.clock())),
          from_memory_(login_.has_value()) {}

    [[nodiscard]] bool key_on_its_way() const { return contact_.key_may_be_on_its_way(); }

    // Needs the socket's lock.
    Login attempt() {
        try {
            return start();
        } catch (const Error& error) {
            if (!doubts_login(error.fault())) throw;
            log::info("asking for the login again: " + error.cause());
        }
        remembered_.forget();
        backend_.forget_access(vm_, deadline_);
        login_.reset();
        from_memory_ = false;
        asked_again_ = true;
        return start();
    }

    // Needs the socket's lock too.
    void attempt_ahead() {
        if (!login_) login_ = backend_.read_login(call_, vm_, deadline_);
        if (login_) start();
    }

private:
    // Even a new Login may rest on a cached project or profile, from which the key has since been removed.
    [[nodiscard]] bool doubts_login(Fault fault) const {
        if (from_memory_) return fault == Fault::key_refused || fault == Fault::host_key;
        return fault == Fault::key_refused && !asked_again_ && !key_on_its_way();
    }

    Login start() {
        if (!login_) login_ = backend_.ask_login(call_, vm_, deadline_);
        const std::string account = backend_.config().principal();
        socket_.announce(
            {openssh::host_of(call_), vm_, *login_, account, backend_.name(), deadline_.clock().unix_seconds()});
        // A master whose record was damaged needed nothing else.
        if (socket_.answers()) return *login_;

        const os::Command command = master_command(
            call_, vm_, *login_, backend_.proxy_command(vm_, login_->port, deadline_.wait()), socket_.path(), persist_);
        const SshResult result = run_reporting(runner_, command,
                                               {.socket = socket_.path(),
                                                .silence_seconds = silence_limit(call_).count(),
                                                .persist_seconds = persist_.count()},
                                               deadline_);
        if (!socket_.answers()) {
            if (result.run.status != 0) throw failure_of(result, *login_, account);
            throw Error("the shared connection ended as soon as it was open", "Raise 'persist'", Fault::network);
        }
        os::note_answer(deadline_);
        remembered_.remember(*login_);
        contact_.note_login();
        return *login_;
    }

    Backend& backend_;
    os::Runner& runner_;
    const openssh::Call& call_;
    const gce::Vm& vm_;
    const Socket& socket_;
    Seconds persist_;
    Deadline& deadline_;
    login::FirstContact contact_;
    login::Remembered remembered_;
    std::optional<Login> login_;
    bool from_memory_;
    bool asked_again_ = false;
};

}  // namespace

Login open_master(Backend& backend, os::Runner& runner, const openssh::Call& call, const gce::Vm& vm, Seconds persist,
                  Deadline& deadline) {
    const Socket socket(backend.config(), call, vm);
    Login login;
    const auto is_open = [&] {
        const auto master = socket.answers() ? socket.master() : std::nullopt;
        if (master) login = master->login;
        return master.has_value();
    };
    if (is_open()) return login;

    log::info("connecting to " + vm.label());
    if (backend.needs_gcloud()) static_cast<void>(backend.config().program());  // before making a key for it
    login::ensure_key_pair(backend.config().key_file(), false, runner, deadline);
    Starter starter(backend, runner, call, vm, socket, persist, deadline);
    const auto attempt = [&] { os::do_once(socket.name(), deadline, is_open, [&] { login = starter.attempt(); }); };
    retry(deadline, attempt, {[&] { return backend.get(vm, deadline); }, [&] { return starter.key_on_its_way(); }});
    return login;
}

void open_master_ahead(Backend& backend, os::Runner& runner, const openssh::Call& call, const gce::Vm& vm,
                       Seconds persist, Deadline& deadline) {
    const Socket socket(backend.config(), call, vm);
    if (socket.answers() || login::public_key(backend.config().key_file()).empty()) return;
    Starter starter(backend, runner, call, vm, socket, persist, deadline);
    retry(deadline, [&] {
        if (const os::Lock nobody_is_starting = socket.try_lock(); nobody_is_starting && !socket.answers()) {
            starter.attempt_ahead();
        }
    });
}

}  // namespace iapssh::session
