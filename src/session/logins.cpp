#include "iapssh/session/logins.hpp"

#include "iapssh/base/format.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/gce/refusals.hpp"
#include "iapssh/gce/retry.hpp"
#include "iapssh/login/enrol.hpp"
#include "iapssh/login/first_contact.hpp"
#include "iapssh/login/keys.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/session/master.hpp"
#include "iapssh/session/new_users.hpp"
#include "iapssh/session/sharing.hpp"

namespace iapssh::session {
namespace {

using login::Login;
using login::Password;
using login::Step;

// Nothing tells iapssh when what gcloud found out has changed.
constexpr std::int64_t gclouds_login_seconds = 300;

// One call's way to a VM. It keeps its Login from one try to the next.
class Attempt {
public:
    Attempt(Backend& backend, const openssh::Call& call, const gce::Vm& vm, const Socket& socket, Purpose purpose,
            const ConnectOptions& options, Deadline& deadline)
        : backend_(backend),
          call_(call),
          vm_(vm),
          socket_(socket),
          purpose_(purpose),
          options_(options),
          deadline_(deadline),
          // When opening ahead, a password in the environment is that of the host whose call started it.
          password_(purpose == Purpose::ahead ? Password::none : login::password_of(call)),
          // sshpass and Ansible's askpass give a password once, so there is no trial with one.
          never_enrols_(login::never_enrols(options.enrol, call, vm) || (!shares() && password_ != Password::none)),
          wants_gcloud_(purpose == Purpose::exec && !never_enrols_ && backend.execs_gcloud()) {}

    // Asks nobody, and so may not know the VM's id or the user that OS Login will choose.
    Login plan() {
        Login login = recall().value_or(never_enrols_ ? login::with_own_keys(requested_, requested_.user) : requested_);
        if (is_for_gcloud()) login = for_gcloud(never_enrols_ || !may_make());
        if (shares()) options_.plan->push_back(master_command(backend_, request(), login, deadline_));
        return login;
    }

    Login open_master() {
        log::info("connecting to " + vm_.label());
        const auto is_open = [&] {
            const auto master = socket_.open_master();
            if (master && (shares() || !login_ || login_->by_gcloud)) login_ = master->login;
            return master.has_value();
        };
        if (!login_) is_remembered_ = (login_ = recall()).has_value();
        const auto once = [&] { os::do_once(socket_.name(), deadline_, is_open, [&] { start_or_go_on(); }); };
        gce::retry(deadline_, once, evidence());
        return *login_;
    }

    std::optional<Login> open_master_ahead() {
        login_ = recall();
        if (!login_) backend_.with_own_client([&] { login_ = from_google(); }, deadline_);
        if (!login_ || login_->by_gcloud) return std::nullopt;
        const os::Lock nobody_is_starting = socket_.try_lock();
        if (nobody_is_starting && !socket_.answers()) start();
        return login_;
    }

    // A command that is exec'd gets one try. So a Login that may not work is first tried on a master that ends at once.
    Login prepare() {
        login_ = gce::retried(
            deadline_, [&] { return find(); }, evidence());
        // Only a trial tells plain ssh who gcloud logs in as, and tells a run of gcloud's writes.
        const bool needs_word = purpose_ == Purpose::own || options_.run || login::is_job_key(key_file());
        const bool is_doubtful = (login_->own_keys && !never_enrols_) ||
                                 (login_->by_gcloud ? needs_word && password_ == Password::none : key_on_its_way());
        if (!is_doubtful) return *login_;
        const auto worked = recall();
        if (worked && login_->by_gcloud) return *worked;
        if (worked && worked->own_keys == login_->own_keys) return *login_;
        try {
            return open_master();
        } catch (const Error& error) {
            if (error.fault() != Fault::needs_prompt) throw;
            return *login_;
        }
    }

    void confirm() {
        if (never_enrols_ || may_make() || has_own_keys(false)) return;
        const auto ask = [&] {
            const login::Access access = backend_.reader.read(call_, vm_, deadline_);
            if (step_for(access, false) == Step::refuse) confirm_new_user(requested_.user, vm_.project, options_);
        };
        gce::retry(
            deadline_, [&] { backend_.with_own_client(ask, deadline_); }, evidence());
    }

private:
    [[nodiscard]] bool shares() const { return purpose_ == Purpose::share || purpose_ == Purpose::ahead; }
    [[nodiscard]] std::string key_file() const { return backend_.config().key_file(); }
    [[nodiscard]] bool may_make() const { return may_make_user(requested_.user, vm_.project, options_); }
    [[nodiscard]] bool is_for_gcloud() const {
        return !vm_.in_group() && (wants_gcloud_ || !backend_.known_obstacle().empty());
    }
    [[nodiscard]] MasterRequest request() const {
        return {call_, vm_, socket_, shares() ? std::optional(options_.persist) : std::nullopt, password_, has_failed_};
    }
    [[nodiscard]] bool key_on_its_way() const {
        return login_ && !login_->own_keys && contact_.key_may_be_on_its_way();
    }
    [[nodiscard]] gce::Evidence evidence() {
        return {[this] { return backend_.get(vm_, deadline_); }, [this] { return key_on_its_way(); }};
    }

    [[nodiscard]] std::optional<Login> recall() const {
        auto login = remembered_.recall(deadline_.clock());
        if (!login || login->by_gcloud != is_for_gcloud()) return std::nullopt;
        // A gcloud that is not kept from it would enrol the key.
        return login->by_gcloud && !login->own_keys && (never_enrols_ || !may_make()) ? std::nullopt : login;
    }

    // An agent often holds keys for other things. So with `in_agent` unset, they count only where gcloud's is missing.
    [[nodiscard]] bool has_own_keys(bool in_agent) const {
        return !own_were_refused_ && (password_ != Password::none ||
                                      login::brings_key(call_, in_agent || !os::exists(key_file()), backend_.runner));
    }

    bool make_key() {
        const bool ask_passphrase =
            options_.can_prompt && password_ == Password::none && (!shares() || is_shell(call_));
        return login::ensure_key_pair(key_file(), ask_passphrase, options_.run, backend_.runner, deadline_);
    }

    Step step_for(const login::Access& access, bool with_own_keys) {
        return login::decide(access.standing, {never_enrols_, with_own_keys, may_make()},
                             login::needed_until(backend_.config(), vm_, deadline_));
    }

    // Nothing if opening ahead would take an enrolment.
    std::optional<Login> from_google() {
        const login::AccessReader& reader = backend_.reader;
        login::Access access = reader.read(call_, vm_, deadline_);
        gce::require_running(access.instance);
        Step step = step_for(access, false);
        const auto is_settled = [&] { return step == Step::use_gclouds_key || step == Step::use_own_keys; };
        // Neither a write nor a refusal rests on what was read before this call.
        if (!vm_.in_group() && (asked_again_ || (!is_settled() && purpose_ != Purpose::ahead))) {
            access = reader.read(call_, access.instance, since_, deadline_);
            step = step_for(access, false);
        }
        if (!is_settled()) step = step_for(access, has_own_keys(purpose_ != Purpose::ahead && step != Step::sign));
        std::optional<Login> login = access.login;
        if (step == Step::use_own_keys) {
            login = login::with_own_keys(access.login, requested_.user);
        } else if (step == Step::use_gclouds_key) {
            make_key();
        } else if (purpose_ == Purpose::ahead) {
            return std::nullopt;
        } else {
            if (step == Step::refuse) ask_about_user();
            make_key();
            remembered_.forget();
            login = login::enrol(reader, call_, access, may_make(), since_, deadline_);
        }
        reader.learn_host_keys(access, deadline_);
        return login;
    }

    void ask_about_user() {
        try {
            confirm_new_user(requested_.user, vm_.project, options_);
        } catch (const Error& error) {
            if (!own_were_refused_) throw;
            throw Error("the VM refused the keys that were offered, and " + error.cause(), error.remedy());
        }
        deadline_.restart();
    }

    // With `own_keys`, gcloud is given --plain, and enrols nothing.
    [[nodiscard]] Login for_gcloud(bool own_keys) const {
        Login login = own_keys ? login::with_own_keys(requested_, requested_.user) : requested_;
        login.by_gcloud = true;
        login.holds_until = deadline_.clock().unix_seconds() + gclouds_login_seconds;
        return login;
    }

    Login find() {
        std::optional<Login> login;
        if (vm_.in_group()) return *from_google();
        if (!wants_gcloud_ && !backend_.with_own_client([&] { login = from_google(); }, deadline_)) return *login;
        static_cast<void>(backend_.config().program());  // before making a key for it
        backend_.credentials.learn_federated_name(deadline_);
        login::learn_host(requested_, {}, deadline_);
        if (never_enrols_ || has_own_keys(false) || (!may_make() && !own_were_refused_)) return for_gcloud(true);
        if (!may_make() && has_tried_os_login_) ask_about_user();
        if (make_key()) {
            log::announce(sformat("made the key {}, which gcloud enrols where it may", key_file()));
            contact_.note_write();
        }
        // OS Login makes no user from a name, so that much can be done for any.
        if (!may_make()) {
            login = for_gcloud(true);
            login->user = enrol_in_os_login_alone(backend_, request(), deadline_);
            login::require_user_name(login->user);
            has_tried_os_login_ = true;
            return *login;
        }
        return for_gcloud(false);
    }

    void start() {
        if (!login_) login_ = find();
        try {
            start_master(backend_, request(), *login_, deadline_);
        } catch (const Error&) {
            has_failed_ = true;
            throw;
        }
        remembered_.remember(*login_);
    }

    // Only the VM's own answer leads from one Login to the next: from a remembered one, from the caller's own keys, and
    // from one that rests on a read from which the key may since have been removed.
    void start_or_go_on() {
        for (;; login_.reset()) {
            try {
                return start();
            } catch (const Error& error) {
                const bool is_refused = error.fault() == Fault::key_refused;
                if (is_remembered_ && (is_refused || error.fault() == Fault::host_key)) {
                    remembered_.forget();
                    doubt();
                } else if (is_refused && login_->own_keys && !never_enrols_) {
                    own_were_refused_ = true;
                } else if (is_refused && !login_->own_keys && !login_->by_gcloud && !asked_again_ &&
                           !key_on_its_way()) {
                    doubt();
                } else {
                    // If gcloud cannot get there either, the network may be down, and iapssh's client is next to try.
                    if (error.fault() == Fault::gcloud && login_ && login_->by_gcloud) login_.reset();
                    // A person may know a password.
                    const bool may_ask =
                        is_refused && never_enrols_ && options_.can_prompt && password_ == Password::none;
                    throw may_ask ? error.as(Fault::needs_prompt) : error;
                }
                log::info("finding another login: " + error.cause());
            }
        }
    }

    void doubt() {
        is_remembered_ = false;
        asked_again_ = true;
        since_ = deadline_.clock().unix_nanoseconds();
    }

    Backend& backend_;
    const openssh::Call& call_;
    const gce::Vm& vm_;
    const Socket& socket_;
    const Purpose purpose_;
    const ConnectOptions& options_;
    Deadline& deadline_;
    const Password password_;
    const bool never_enrols_;
    const bool wants_gcloud_;
    const Login requested_ = login::requested_login(backend_.config(), call_);
    const login::FirstContact contact_{backend_.config(), vm_, deadline_};
    const login::Remembered remembered_{backend_.config(), call_, vm_};

    std::optional<Login> login_;
    std::int64_t since_ = deadline_.clock().unix_nanoseconds();
    bool is_remembered_ = false;
    bool asked_again_ = false;
    bool own_were_refused_ = false;
    bool has_tried_os_login_ = false;
    bool has_failed_ = false;
};

}  // namespace

std::optional<Login> get_login(Backend& backend, const openssh::Call& call, const gce::Vm& vm, const Socket& socket,
                               Purpose purpose, const ConnectOptions& options, Deadline& deadline) {
    Attempt attempt(backend, call, vm, socket, purpose, options, deadline);
    if (options.plan != nullptr) return attempt.plan();
    if (purpose == Purpose::ahead) return attempt.open_master_ahead();
    return purpose == Purpose::share ? attempt.open_master() : attempt.prepare();
}

void confirm_user(Backend& backend, const openssh::Call& call, const gce::Vm& vm, const ConnectOptions& options,
                  Deadline& deadline) {
    Attempt(backend, call, vm, Socket(backend.config(), call, vm), Purpose::share, options, deadline).confirm();
}

}  // namespace iapssh::session
