#include "iapssh/session/logins.hpp"

#include "iapssh/base/format.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/gce/retry.hpp"
#include "iapssh/gcloud/commands.hpp"
#include "iapssh/login/first_contact.hpp"
#include "iapssh/login/keys.hpp"
#include "iapssh/openssh/intent.hpp"
#include "iapssh/session/master.hpp"

namespace iapssh::session {
namespace {

using login::Access;
using login::Keys;
using login::Login;
using login::Password;

// One call's attempts with one kind of keys.
class Attempt {
public:
    Attempt(Backend& backend, os::Runner& runner, const MasterRequest& request, Purpose purpose,
            const ConnectOptions& options, Keys keys, Deadline& deadline)
        : backend_(backend),
          runner_(runner),
          request_(request),
          purpose_(purpose),
          options_(options),
          keys_(keys),
          deadline_(deadline),
          contact_(backend.config(), request.call, request.vm, deadline),
          remembered_(backend.config(), request.call, request.vm) {}

    std::optional<Access> run() {
        switch (purpose_) {
            case Purpose::share:
                open();
                break;
            case Purpose::ahead:
                open_ahead();
                break;
            case Purpose::own:
            case Purpose::other_program:
                prepare();
                break;
            case Purpose::report:
                return gce::retried(deadline_, [&] { return read(); });
        }
        return login_ ? std::optional(Access{*login_}) : std::nullopt;
    }

    // Whether the VM itself has turned down the keys that were brought first.
    [[nodiscard]] bool was_refused() const { return refused_; }

private:
    [[nodiscard]] bool enrols() const { return keys_ == Keys::enrolled; }
    [[nodiscard]] bool key_on_its_way() const { return enrols() && contact_.key_may_be_on_its_way(); }

    [[nodiscard]] gce::Evidence evidence() const {
        return {[this] { return backend_.get(request_.vm, deadline_); }, [this] { return key_on_its_way(); }};
    }

    std::optional<Access> read() {
        const bool reports = purpose_ == Purpose::report;
        const bool dry_run = options_.plan != nullptr;
        return backend_.read_access(request_.call, request_.vm,
                                    {!enrols(), !reports && !dry_run, dry_run, options_.instance}, reports, deadline_);
    }

    // Fresh from Google. Nothing if that is left to an exec'd gcloud.
    std::optional<Login> ask(bool for_ssh) {
        if (enrols() && options_.plan == nullptr) return backend_.enrol(request_.call, request_.vm, for_ssh, deadline_);
        if (auto access = read()) {
            if (access->login.user.empty()) access->login.user = "OS_LOGIN_USER";  // a dry run makes no account
            return access->login;
        }
        if (!for_ssh) return std::nullopt;
        options_.plan->push_back(
            gcloud::login_command(backend_.config(), request_.call, request_.vm,
                                  backend_.key_flags(request_.call, request_.vm, true, deadline_)));
        return login::requested_login(backend_.config(), request_.call);
    }

    void recall() {
        login_ = remembered_.recall(deadline_.clock());
        is_second_hand_ = login_.has_value();
    }

    bool project_login() {
        if (!others_ && enrols() && (options_.is_fleet || options_.run) && options_.plan == nullptr) {
            if (auto found = backend_.project_login(request_.call, request_.vm, deadline_)) {
                others_.emplace(std::move(*found));
            }
        }
        return others_.has_value();
    }

    void infer(bool may_lead) {
        login_ = others_->infer(may_lead);
        is_second_hand_ = login_.has_value();
        if (login_) login::learn_host(*login_, {}, deadline_);
    }

    // Needs the socket's lock, as do the next two.
    void start() {
        if (!login_ && !asked_again_ && project_login()) infer(true);
        if (!login_) login_ = ask(true);
        if (others_ && asked_again_ && login_->new_key) others_->give_up();
        if (options_.plan != nullptr) {
            return options_.plan->push_back(master_command(backend_, request_, *login_, deadline_));
        }
        // The others would only be refused while a new key is on its way.
        if (others_ && !login_->new_key) others_->share(*login_);
        start_master(backend_, runner_, request_, *login_, deadline_);
        if (others_) others_->share(*login_);
        remembered_.remember(*login_);
        if (!login_->own_keys) contact_.note_login();
    }

    // Even a new Login may rest on a cached project or profile, from which the key has since been removed.
    void start_with_doubt() {
        try {
            return start();
        } catch (const Error& error) {
            const bool refused = error.fault() == Fault::key_refused;
            const bool doubts = is_second_hand_ ? refused || error.fault() == Fault::host_key
                                                : refused && enrols() && !asked_again_ && !key_on_its_way();
            if (!doubts) throw;
            log::info("asking for the login again: " + error.cause());
        }
        remembered_.forget();
        backend_.forget_access(request_.vm, deadline_);
        login_.reset();
        is_second_hand_ = false;
        asked_again_ = true;
        start();
    }

    void start_or_be_refused() {
        try {
            start_with_doubt();
        } catch (const Error& error) {
            // A VM that fails for long must not keep the others waiting.
            if (!key_on_its_way() || error.fault() != Fault::key_refused) others_.reset();
            if (error.fault() != Fault::key_refused || enrols()) throw;
            // A person may know a password.
            if (keys_ == Keys::own_only) throw options_.can_prompt ? error.as(Fault::needs_prompt) : error;
            log::info("turning to gcloud's key: " + error.cause());
            refused_ = true;
        }
    }

    void open() {
        log::info("connecting to " + request_.vm.label());
        recall();
        if (options_.plan != nullptr) return gce::retry(deadline_, [&] { start(); });
        const auto is_open = [&] {
            const auto master = request_.socket.open_master();
            if (master) login_ = master->login;
            return master.has_value();
        };
        const auto attempt = [&] {
            os::do_once(request_.socket.name(), deadline_, is_open, [&] { start_or_be_refused(); });
        };
        gce::retry(deadline_, attempt, evidence());
    }

    void open_ahead() {
        recall();
        if (!login_ && project_login()) infer(false);
        if (!login_ && enrols()) {
            const auto access = read();
            if (!access || !access->enrolled) return;
            login_ = access->login;
        }
        const os::Lock nobody_is_starting = request_.socket.try_lock();
        if (nobody_is_starting && !request_.socket.answers()) start();
    }

    // A command that is exec'd gets one try. So keys that may not work are first seen to, on a connection that ends at
    // once.
    void try_out() {
        try {
            if (options_.plan == nullptr) open();
        } catch (const Error& error) {
            if (error.fault() != Fault::needs_prompt) throw;
        }
    }

    void prepare() {
        // sshpass and Ansible's askpass give a password once, so there is no trial with one.
        if (keys_ == Keys::own_first && request_.password == Password::none) try_out();
        if (refused_) return;
        const auto fresh = gce::retried(
            deadline_, [&] { return ask(purpose_ == Purpose::other_program); }, evidence());
        // A gcloud waits for the key that it enrols, but not for one that a parallel gcloud has. Nor does it tell when
        // it adds one to OS Login.
        const bool doubtful = fresh ? key_on_its_way() || backend_.needs_gcloud()
                                    : options_.run && (!contact_.key_has_worked() || key_on_its_way());
        if (enrols() && doubtful && ((fresh && fresh->new_key) || !remembered_.recall(deadline_.clock()))) try_out();
        login_ = fresh;
    }

    Backend& backend_;
    os::Runner& runner_;
    const MasterRequest& request_;
    Purpose purpose_;
    const ConnectOptions& options_;
    Keys keys_;
    Deadline& deadline_;
    login::FirstContact contact_;
    login::Remembered remembered_;
    std::optional<Login> login_;
    std::optional<login::ProjectLogin> others_;
    bool is_second_hand_ = false;  // remembered, or taken from another VM
    bool asked_again_ = false;
    bool refused_ = false;
};

}  // namespace

void confirm_user(Backend& backend, const openssh::Call& call, const gce::Vm& vm, const Confirm& confirm,
                  Deadline& deadline) {
    const std::string user = openssh::user_of(call);
    const os::Store store("keys");
    const std::string name = "user-" + digest({vm.project, user});
    if (!confirm || store.has(name) || login::never_enrols(true, call, vm)) return;
    const login::Standing standing = gce::retried(deadline, [&] { return backend.standing(vm, user, deadline); },
                                                  {[&] { return backend.get(vm, deadline); }});
    if (standing.os_login) return;
    if (!standing.is_known &&
        !confirm(
            sformat("The metadata of {0} has no user {1}. A key for {1} makes that account, with sudo, on every VM "
                    "that reads it. Enrol one?",
                    vm.project, user))) {
        throw Error("no key was enrolled for " + user, "Check the user's name");
    }
    store.try_put(name, "");
    deadline.restart();
}

std::optional<Access> get_login(Backend& backend, os::Runner& runner, const openssh::Call& call, const gce::Vm& vm,
                                Purpose purpose, const ConnectOptions& options, Deadline& deadline) {
    const gcloud::Config& config = backend.config();
    const bool only_reads = purpose == Purpose::ahead || purpose == Purpose::report;
    // When opening ahead, a password in the environment is that of the host whose call started it.
    const Password password = only_reads ? Password::none : login::password_of(call);
    const Socket socket(config, call, vm);
    const bool shares = purpose == Purpose::share || purpose == Purpose::ahead;
    const MasterRequest request{call, vm, socket, shares ? options.persist : Seconds(1), password};
    ConnectOptions fitted = options;
    fitted.can_prompt = options.can_prompt && password == Password::none;

    const Keys keys = login::keys_for(options.enrol, config, call, vm, password, runner);
    if (keys == Keys::own_only || (keys == Keys::own_first && purpose != Purpose::report)) {
        Attempt own(backend, runner, request, purpose, fitted, keys, deadline);
        auto access = own.run();
        if (!own.was_refused()) return access;
    }
    if (purpose == Purpose::ahead) {
        // A call of the run's own may be making the key just now.
        for (int waits = 0; waits < 100 && login::public_key(config.key_file()).empty() && backend.needs_gcloud();
             ++waits) {
            deadline.clock().sleep(Milliseconds(50));
        }
        if (login::public_key(config.key_file()).empty()) return std::nullopt;
    }
    if (!only_reads && options.plan == nullptr) {
        if (backend.needs_gcloud()) static_cast<void>(config.program());  // before making a key for it
        confirm_user(backend, call, vm, options.confirm, deadline);
        login::ensure_key_pair(config.key_file(), options.can_prompt && !shares, runner, deadline);
    }
    return Attempt(backend, runner, request, purpose, fitted, Keys::enrolled, deadline).run();
}

}  // namespace iapssh::session
