#include "iapssh/session/logins.hpp"

#include "iapssh/login/keys.hpp"
#include "iapssh/session/new_users.hpp"
#include "iapssh/session/sharing.hpp"
#include "session/attempt.hpp"

namespace iapssh::session {
namespace {

using login::Keys;
using login::Login;
using login::Password;

std::optional<login::Access> report(const Attempt& attempt) {
    const login::Reading reading{.own_keys = attempt.keys == Keys::own_only, .instance = attempt.options.instance};
    return gce::retried(attempt.deadline, [&] {
        return attempt.backend.read_access(attempt.request.call, attempt.request.vm, reading, true, attempt.deadline);
    });
}

// A call of the run's own may be making the key just now.
bool wait_for_key(const Attempt& attempt) {
    const auto is_there = [&] { return !login::public_key(attempt.backend.config().key_file()).empty(); };
    for (int waits = 0; waits < 100 && !is_there() && attempt.backend.needs_gcloud(); ++waits) {
        attempt.deadline.clock().sleep(Milliseconds(50));
    }
    return is_there();
}

void make_key(const Attempt& attempt, bool ask_passphrase) {
    const gcloud::Config& config = attempt.backend.config();
    if (attempt.backend.needs_gcloud()) static_cast<void>(config.program());  // before making a key for it
    // Once the key exists, the caller's own are no longer tried first. A mistyped user must not bring that about.
    if (login::public_key(config.key_file()).empty()) {
        const auto check = [&] {
            scope_for_key(attempt.backend, attempt.request.call, attempt.request.vm, attempt.options, attempt.deadline);
        };
        gce::retry(attempt.deadline, check, attempt.evidence());
    }
    login::ensure_key_pair(config.key_file(), ask_passphrase, attempt.options.run, attempt.runner, attempt.deadline);
}

// A command that is exec'd gets one try. So keys that may not work are first seen to, on a connection that ends at
// once. False if the VM has turned down the keys that were to be tried first.
bool try_out(const Attempt& attempt) {
    try {
        return attempt.is_dry_run() || open_master(attempt).has_value();
    } catch (const Error& error) {
        if (error.fault() != Fault::needs_prompt) throw;
        return true;
    }
}

bool needs_trial(const Attempt& attempt, const std::optional<Login>& fresh) {
    // A gcloud waits for the key that it enrols, but not for one that a parallel gcloud has. Nor does it tell when it
    // adds one to OS Login, and in a run nobody would hear of any write of its.
    const bool is_doubtful =
        fresh ? attempt.key_on_its_way() || attempt.backend.needs_gcloud() : attempt.options.run.has_value();
    return is_doubtful && ((fresh && fresh->new_key) || !attempt.remembered.recall(attempt.deadline.clock()));
}

// For a connection that ssh or gcloud will make.
std::optional<Login> prepare(const Attempt& attempt, bool for_ssh) {
    auto fresh = gce::retried(
        attempt.deadline, [&] { return fresh_login(attempt, for_ssh); }, attempt.evidence());
    if (attempt.enrols() && needs_trial(attempt, fresh)) try_out(attempt);
    return fresh;
}

std::optional<Login> log_in(const Attempt& attempt, Purpose purpose) {
    if (purpose == Purpose::share) return open_master(attempt);
    if (purpose == Purpose::ahead) return open_master_ahead(attempt);
    return prepare(attempt, purpose == Purpose::other_program);
}

std::optional<login::Access> as_access(const std::optional<Login>& login) {
    return login ? std::optional(login::Access{*login}) : std::nullopt;
}

}  // namespace

std::optional<login::Access> get_login(Backend& backend, os::Runner& runner, const openssh::Call& call,
                                       const gce::Vm& vm, Purpose purpose, const ConnectOptions& options,
                                       Deadline& deadline) {
    const bool only_reads = purpose == Purpose::ahead || purpose == Purpose::report;
    const bool shares = purpose == Purpose::share || purpose == Purpose::ahead;
    // When opening ahead, a password in the environment is that of the host whose call started it.
    const Password password = only_reads ? Password::none : login::password_of(call);
    const Socket socket(backend.config(), call, vm);
    const MasterRequest request{call, vm, socket, shares ? options.persist : Seconds(1), password};
    ConnectOptions fitted = options;
    fitted.can_prompt = options.can_prompt && password == Password::none;
    const auto with = [&](Keys keys) { return Attempt{backend, runner, request, fitted, keys, deadline}; };

    const Keys keys = login::keys_for(options.enrol, backend.config(), call, vm, password, runner);
    if (purpose == Purpose::report) return report(with(keys));

    // First the caller's own keys or password, if it has any. Only the VM's refusal leads on from them.
    if (keys == Keys::own_only) return as_access(log_in(with(keys), purpose));
    if (keys == Keys::own_first) {
        const Attempt own = with(keys);
        if (purpose == Purpose::share) {
            if (const auto login = open_master(own)) return as_access(login);
        } else if (purpose == Purpose::ahead || password != Password::none || try_out(own)) {
            // sshpass and Ansible's askpass give a password once, so there is no trial with one.
            return as_access(log_in(own, purpose));
        }
    }

    // Then gcloud's key. What is remembered goes by that key, so the attempt with it begins once it exists.
    if (purpose == Purpose::ahead) {
        if (!wait_for_key(with(Keys::enrolled))) return std::nullopt;
    } else if (options.plan == nullptr) {
        make_key(with(Keys::enrolled), options.can_prompt && (!shares || is_shell(call)));
    }
    return as_access(log_in(with(Keys::enrolled), purpose));
}

}  // namespace iapssh::session
