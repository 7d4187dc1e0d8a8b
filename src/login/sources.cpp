#include "iapssh/login/sources.hpp"

#include "iapssh/base/format.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/gce/enrolment.hpp"
#include "iapssh/gce/refusals.hpp"
#include "iapssh/gcloud/commands.hpp"
#include "iapssh/login/first_contact.hpp"
#include "iapssh/login/gcloud_shim.hpp"
#include "iapssh/login/keys.hpp"
#include "iapssh/os/files.hpp"

namespace iapssh::login {
namespace {

constexpr std::int64_t renew_within = 120;
constexpr std::int64_t certificate_seconds = 120;  // OS Login signs for minutes

enum class Place { project, instance, profile };

void announce_enrolment(const gcloud::Config& config, const std::string& user, const gce::Vm& vm, Place place,
                        std::int64_t expires) {
    const std::string where = place == Place::project    ? "the metadata of the project " + vm.project
                              : place == Place::instance ? "the metadata of " + vm.label()
                                                         : "the OS Login profile of " + gce::who(config.principal());
    log::announce(sformat("enrolled the key {} for user {} in {}{}", config.key_file(), user, where,
                          expires == gce::never ? "" : ", until " + format_utc(expires)));
    if (user == "root") {
        log::announce(
            "that key is for root, which Google's images do not let log in. Set ansible_user, or in AWX the "
            "user of a machine credential, and see 'iapssh keys --remove root'");
    }
}

void warn_of_last_key(const std::string& user, const std::string& project) {
    log::announce(
        sformat("{0} has no lasting key in that metadata of {1}. When this one expires, the guest agent deletes "
                "the whole authorized_keys of {0} on each VM that reads it",
                user, project));
}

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

    Login run() {
        gce::require_running(instance_);
        if (!is_in_place()) access_.certificates ? certify() : enrol();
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

    void enrol() {
        // A write to one VM's own metadata conflicts with no other.
        if (!access_.blocks_project_keys) {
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

FirstContact::KeyFlags key_flags_for_gcloud(const AccessReader& reader, const openssh::Call& call, const gce::Vm& vm,
                                            bool warns, Deadline& deadline) {
    const FirstContact contact(reader.config(), call, vm, deadline);
    auto flags = contact.key_flags();
    if (flags.expires == gce::never || (!flags.by_default && !warns)) return flags;
    const std::string user = requested_login(reader.config(), call).user;
    const Standing standing = reader.standing(vm, user, deadline);
    if (standing.os_login) return flags;
    if (flags.by_default) {
        return standing.has_lasting_key && !standing.has_own_lasting_key ? flags : contact.key_flags(false);
    }
    if (!standing.has_lasting_key && !standing.has_own_lasting_key) warn_of_last_key(user, vm.project);
    return flags;
}

Login ask_gcloud(const gcloud::Program& gcloud, const AccessReader& reader, const openssh::Call& call,
                 const gce::Vm& vm, Deadline& deadline) {
    const gcloud::Config& config = gcloud.config();
    const FirstContact contact(config, call, vm, deadline);
    const auto flags = key_flags_for_gcloud(reader, call, vm, !contact.is_settled(), deadline);
    const os::Lock turn = contact.take_turn([&] { return contact.is_settled(); });
    const GcloudShim shim;
    os::RunResult result;
    try {
        const os::Command command = shim.apply_to(gcloud::login_command(config, call, vm, flags.words), config);
        result = gcloud.run(command, deadline, has_handed_over);
    } catch (const Error& error) {
        throw error.fault() == Fault::gcloud && contact.is_in_burst() ? error.as(Fault::gcloud_in_burst) : error;
    }
    Login login = take_over(result.out, requested_login(config, call));
    if (flags.renewed_at) login.holds_until = *flags.renewed_at;
    if (!login.certificate.empty()) login.holds_until = deadline.clock().unix_seconds() + certificate_seconds;
    learn_host(login, shim.published_host_keys(), deadline);

    // gcloud does not tell when it adds a key to OS Login. It must have, if OS Login chose the user and the key is new.
    contact.note_answer(login, true);
    const bool os_login = login.certificate.empty() && login.user != requested_login(config, call).user;
    if (login.new_key || (os_login && claim_new_key(config.key_file()))) {
        const Place metadata = contains(result.err, "instance ssh metadata") ? Place::instance : Place::project;
        announce_enrolment(config, login.user, vm, login.new_key ? metadata : Place::profile,
                           flags.expires.value_or(gce::never));
    }
    return login;
}

Login ask_google(const AccessReader& reader, const gce::Client& client, const openssh::Call& call, const gce::Vm& vm,
                 Deadline& deadline) {
    return Enroller(reader, client, call, vm, deadline).run();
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
