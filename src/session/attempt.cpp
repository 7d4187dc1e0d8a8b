#include "session/attempt.hpp"

#include "iapssh/base/log.hpp"
#include "iapssh/gcloud/commands.hpp"
#include "iapssh/login/keys.hpp"
#include "iapssh/session/new_users.hpp"

namespace iapssh::session {
namespace {

using login::Login;

// Starts a master with the cheapest Login there is: the remembered one, then that of another VM of the project, then a
// fresh one. It keeps that Login from one try to the next.
class Starter {
public:
    explicit Starter(const Attempt& attempt)
        : attempt_(attempt),
          login_(attempt.remembered.recall(attempt.deadline.clock())),
          is_second_hand_(login_.has_value()) {}

    [[nodiscard]] const std::optional<Login>& login() const { return login_; }
    void use(Login login) { login_ = std::move(login); }

    // Takes the Login of another VM, if it has none yet and the two log in alike.
    void borrow(bool may_lead) {
        const ConnectOptions& options = attempt_.options;
        if (login_ || asked_again_ || !attempt_.enrols() || attempt_.is_dry_run()) return;
        if (!others_ && (options.is_fleet || options.run)) {
            auto found = attempt_.backend.project_login(attempt_.request.call, attempt_.request.vm, attempt_.deadline);
            if (found) others_.emplace(std::move(*found));
        }
        if (!others_) return;
        login_ = others_->infer(may_lead);
        is_second_hand_ = login_.has_value();
        if (login_) login::learn_host(*login_, {}, attempt_.deadline);
    }

    // Needs the socket's lock, as does the next.
    void start() {
        borrow(true);
        if (!login_) login_ = fresh_login(attempt_, true);
        if (others_ && asked_again_ && login_->new_key) others_->give_up();
        if (attempt_.is_dry_run()) {
            attempt_.options.plan->push_back(
                master_command(attempt_.backend, attempt_.request, *login_, attempt_.deadline));
            return;
        }
        // The others would only be refused while a new key is on its way.
        if (others_ && !login_->new_key) others_->share(*login_);
        start_master(attempt_.backend, attempt_.runner, attempt_.request, *login_, attempt_.deadline);
        if (others_) others_->share(*login_);
        attempt_.remembered.remember(*login_);
        if (!login_->own_keys) attempt_.contact.note_login();
    }

    // The same, and once more with a fresh Login if the VM's answer casts doubt on this one.
    void start_or_ask_again() {
        try {
            return start();
        } catch (const Error& error) {
            if (!casts_doubt(error.fault())) throw;
            log::info("asking for the login again: " + error.cause());
        }
        attempt_.remembered.forget();
        attempt_.backend.forget_access(attempt_.request.vm, attempt_.deadline);
        login_.reset();
        is_second_hand_ = false;
        asked_again_ = true;
        start();
    }

    // Lets another call find the Login for the project.
    void stop_leading() { others_.reset(); }

private:
    // Even a fresh Login may rest on a cached project or profile, from which the key has since been removed.
    [[nodiscard]] bool casts_doubt(Fault fault) const {
        if (is_second_hand_) return fault == Fault::key_refused || fault == Fault::host_key;
        return fault == Fault::key_refused && attempt_.enrols() && !asked_again_ && !attempt_.key_on_its_way();
    }

    const Attempt& attempt_;
    std::optional<Login> login_;
    bool is_second_hand_;
    bool asked_again_ = false;
    std::optional<login::ProjectLogin> others_;
};

// False if the VM has turned down the keys that were to be tried first.
bool try_once(Starter& starter, const Attempt& attempt) {
    try {
        starter.start_or_ask_again();
        return true;
    } catch (const Error& error) {
        const bool is_refused = error.fault() == Fault::key_refused;
        // A VM that fails for long must not keep the others waiting.
        if (!is_refused || !attempt.key_on_its_way()) starter.stop_leading();
        if (!is_refused || attempt.enrols()) throw;
        // A person may know a password.
        if (attempt.keys == login::Keys::own_only) {
            throw attempt.options.can_prompt ? error.as(Fault::needs_prompt) : error;
        }
        log::info("turning to gcloud's key: " + error.cause());
        return false;
    }
}

}  // namespace

std::optional<login::Access> read_login(const Attempt& attempt) {
    const login::Reading reading{!attempt.enrols(), !attempt.is_dry_run(), attempt.is_dry_run(),
                                 attempt.options.instance};
    return attempt.backend.read_access(attempt.request.call, attempt.request.vm, reading, false, attempt.deadline);
}

std::optional<Login> fresh_login(const Attempt& attempt, bool for_ssh) {
    Backend& backend = attempt.backend;
    const openssh::Call& call = attempt.request.call;
    const gce::Vm& vm = attempt.request.vm;
    if (attempt.enrols() && !attempt.is_dry_run()) {
        const login::Scope scope = scope_for_key(backend, call, vm, attempt.options, attempt.deadline);
        return backend.enrol(call, vm, scope, for_ssh, attempt.deadline);
    }
    if (auto access = read_login(attempt)) {
        if (access->login.user.empty()) access->login.user = "OS_LOGIN_USER";  // a dry run makes no account
        return access->login;
    }
    // Only a dry run under gcloud comes this far.
    if (!for_ssh) return std::nullopt;
    attempt.options.plan->push_back(
        gcloud::login_command(backend.config(), call, vm, backend.key_flags(call, vm, true, attempt.deadline)));
    return login::requested_login(backend.config(), call);
}

std::optional<Login> open_master(const Attempt& attempt) {
    const Socket& socket = attempt.request.socket;
    log::info("connecting to " + attempt.request.vm.label());
    Starter starter(attempt);
    if (attempt.is_dry_run()) {
        gce::retry(attempt.deadline, [&] { starter.start(); });
        return starter.login();
    }
    const auto is_open = [&] {
        const auto master = socket.open_master();
        if (master) starter.use(master->login);
        return master.has_value();
    };
    bool is_admitted = true;
    const auto once = [&] {
        os::do_once(socket.name(), attempt.deadline, is_open, [&] { is_admitted = try_once(starter, attempt); });
    };
    gce::retry(attempt.deadline, once, attempt.evidence());
    return is_admitted ? starter.login() : std::nullopt;
}

std::optional<Login> open_master_ahead(const Attempt& attempt) {
    Starter starter(attempt);
    starter.borrow(false);
    if (!starter.login() && attempt.enrols()) {
        const auto access = read_login(attempt);
        if (!access || !access->enrolled) return std::nullopt;
        starter.use(access->login);
    }
    const os::Lock nobody_is_starting = attempt.request.socket.try_lock();
    if (nobody_is_starting && !attempt.request.socket.answers()) starter.start();
    return starter.login();
}

}  // namespace iapssh::session
