#include "iapssh/login/sources.hpp"

#include "iapssh/base/log.hpp"
#include "iapssh/gce/enrolment.hpp"
#include "iapssh/gce/refusals.hpp"
#include "iapssh/login/first_contact.hpp"
#include "iapssh/login/keys.hpp"
#include "iapssh/os/files.hpp"
#include "login/announce.hpp"

namespace iapssh::login {
namespace {

constexpr std::int64_t renew_within = 120;

// One call's way to a Login through Google's APIs.
class Enroller {
public:
    Enroller(const AccessReader& reader, const gce::Client& client, const openssh::Call& call, const gce::Vm& vm,
             Deadline& deadline)
        : reader_(reader),
          client_(client),
          vm_(vm),
          deadline_(deadline),
          contact_(reader.config(), call, vm, deadline),
          requested_(requested_login(reader.config(), call)),
          instance_(reader.get_instance(vm, deadline)) {}

    Login run(Scope scope) {
        gce::require_running(instance_);
        if (!is_in_place()) access_.certificates ? certify() : enrol(scope);
        reader_.learn_host_keys(vm_, access_, deadline_);
        return access_.login;
    }

private:
    // A key with a short life is renewed once, not for every VM.
    [[nodiscard]] std::int64_t needed_until() const {
        return deadline_.clock().unix_seconds() + (contact_.key_may_be_on_its_way() ? 0 : renew_within);
    }

    bool is_in_place() {
        access_ = reader_.read(instance_, requested_, deadline_);
        require_native(access_);
        return access_.login.holds_until > needed_until();
    }

    [[nodiscard]] gce::NewKey key() const {
        const std::string file = reader_.config().key_file();
        gce::NewKey key = read_public_key(file);
        if (!made_of(key.type, "-@.") || !made_of(key.blob, "+/=")) {
            throw Error(file + ".pub is not a public key in OpenSSH's form", "Remove it, and iapssh makes it again");
        }
        const auto flags = contact_.key_flags();
        const auto expires = flags.expires;
        if (!expires) throw Error("native mode does not support that form of a key's expiry", "", Fault::unsupported);
        if (*expires <= deadline_.clock().unix_seconds()) {
            throw Error("the key would have expired already", "Give it a later expiry", Fault::usage);
        }
        key.user = requested_.user;
        key.expires = *expires;
        key.expires_by_default = flags.by_default;
        return key;
    }

    void certify() {
        const auto has_account = [&] { return !is_in_place() && !access_.login.user.empty(); };
        const os::Lock turn = contact_.take_turn(has_account);  // the first signature makes it
        const std::string certificate = gce::sign_key(client_, instance_, key(), deadline_);
        if (turn) reader_.forget(vm_.project, deadline_);
        if (turn && !has_account()) {
            throw Error("OS Login has no account for " + gce::who(client_.credentials().principal()),
                        "Grant compute.instances.osLogin", Fault::api_denied);
        }
        const os::Store store("certificates");
        store.put(digest({certificate}), certificate);
        access_.login.certificate = store.path(digest({certificate}));
        access_.login.holds_until = deadline_.clock().unix_seconds() + certificate_seconds;
    }

    void enrol(Scope scope) {
        // A write to one VM's own metadata conflicts with no other.
        if (access_.os_login || (!access_.blocks_project_keys && scope == Scope::project)) {
            const os::Lock turn = contact_.take_turn([&] { return is_in_place(); });
            if (!turn || enrol_for_project()) return;
        }
        take(gce::enrol_in_instance(client_, vm_, key(), needed_until(), deadline_), Place::instance);
    }

    // False if the caller may not write to the project.
    bool enrol_for_project() {
        if (access_.os_login) {
            const gce::Enrolment done = gce::enrol_in_os_login(client_, vm_, key(), needed_until(), deadline_);
            access_.login.user = os_login_user(done.users, requested_.user);
            take(done, Place::profile);
            claim_new_key(reader_.config().key_file());  // so that it is not announced again under gcloud
        } else {
            try {
                take(gce::enrol_in_project(client_, vm_.project, key(), needed_until(), deadline_), Place::project);
            } catch (const Error& error) {
                if (error.fault() != Fault::api_denied) throw;
                log::announce("writing the key to the VM and not to its project, because " + error.cause());
                return false;
            }
        }
        reader_.forget(vm_.project, deadline_);
        return true;
    }

    void take(const gce::Enrolment& done, Place place) {
        Login& login = access_.login;
        login.holds_until = done.expires;
        login.new_key = true;  // even if it was another machine that has just written it
        contact_.note_answer(login, false);
        if (done.written) announce_enrolment(reader_.config(), login.user, vm_, place, done.expires);
        if (done.written && done.is_last) warn_of_last_key(login.user, vm_.project);
    }

    const AccessReader& reader_;
    const gce::Client& client_;
    const gce::Vm& vm_;
    Deadline& deadline_;
    FirstContact contact_;
    Login requested_;
    gce::Instance instance_;
    Access access_;
};

}  // namespace

Login ask_google(const AccessReader& reader, const gce::Client& client, const openssh::Call& call, const gce::Vm& vm,
                 Scope scope, Deadline& deadline) {
    return Enroller(reader, client, call, vm, deadline).run(scope);
}

Access read_access(const AccessReader& reader, const openssh::Call& call, const gce::Vm& vm, const Reading& reading,
                   Deadline& deadline) {
    const Login requested = requested_login(reader.config(), call);
    Access access{requested};
    if (vm.in_group()) {
        // Each network may have its own host at that address.
        access.login.host_key_alias = lower(join({"iap", vm.name, vm.network, vm.zone, vm.project}, "."));
    } else {
        const gce::Instance instance =
            reading.instance != nullptr ? *reading.instance : reader.get_instance(vm, deadline);
        if (reading.connects) gce::require_running(instance);
        access = reader.read(instance, requested, deadline);
    }
    if (!reading.dry_run) reader.learn_host_keys(vm, access, deadline);
    if (!reading.own_keys) return access;
    Login& login = access.login;
    if (login.user.empty() || is_domain_user(requested.user)) login.user = requested.user;
    std::erase_if(login.keys, [](const std::string& file) { return !os::exists(file); });
    login.holds_until = gce::never;
    login.own_keys = access.enrolled = true;
    return access;
}

}  // namespace iapssh::login
