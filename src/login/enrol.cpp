#include "iapssh/login/enrol.hpp"

#include "iapssh/base/format.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/gce/enrolment.hpp"
#include "iapssh/gce/refusals.hpp"
#include "iapssh/login/first_contact.hpp"
#include "iapssh/login/keys.hpp"

namespace iapssh::login {
namespace {

constexpr std::int64_t renew_within = 120;
constexpr std::int64_t certificate_seconds = 120;  // OS Login signs for minutes

gce::NewKey key_to_enrol(const gcloud::Config& config, const std::string& user, std::int64_t now) {
    gce::NewKey key = read_public_key(config.key_file());
    if (!gce::is_public_key(key.type, key.blob)) {
        throw Error(config.key_file() + ".pub is not a public key in OpenSSH's form",
                    "Remove it, and iapssh makes it again");
    }
    key.user = user;
    if (key.comment.starts_with("google-ssh")) key.comment.clear();  // the guest agent would look for an expiry there
    std::optional<std::int64_t> expires = gce::never;
    if (const auto time = config.flags().value("ssh-key-expiration"); !time.empty()) {
        expires = parse_time(time);
    } else if (const auto after = config.flags().value("ssh-key-expire-after"); !after.empty()) {
        const auto lifetime = parse_duration(after);
        expires = lifetime ? std::optional(now + lifetime->count()) : std::nullopt;
    } else if (gce::is_job_comment(key.comment)) {
        expires = now + Seconds(job_key_lifetime).count();
        key.expires_by_default = true;
    }
    if (!expires) {
        throw Error("iapssh's own client does not support that form of a key's expiry", "", Fault::unsupported);
    }
    if (*expires <= now) throw Error("the key would have expired already", "Give it a later expiry", Fault::usage);
    key.expires = *expires;
    return key;
}

// One call's writes.
struct Writer {
    const AccessReader& reader;
    const openssh::Call& call;
    Access access;
    Deadline& deadline;
    const gce::Vm vm = access.instance.vm;
    const FirstContact contact{reader.config(), vm, deadline};

    [[nodiscard]] std::int64_t now() const { return deadline.clock().unix_seconds(); }
    [[nodiscard]] gce::NewKey key() const {
        return key_to_enrol(reader.config(), requested_login(reader.config(), call).user, now());
    }
    // For this process, and for those that are waiting for its turn to end.
    void read_again() { access = reader.read(call, access.instance, deadline.clock().unix_nanoseconds(), deadline); }

    void sign() {
        const std::string certificate = gce::sign_key(reader.client(), access.instance, key(), deadline);
        if (access.login.user.empty()) read_again();  // the first signature makes the account
        if (access.login.user.empty()) {
            throw Error("OS Login has no account for " + gce::who(reader.client().credentials().principal()),
                        "Grant compute.instances.osLogin", Fault::api_denied);
        }
        const os::Store store("certificates");
        store.put(digest({certificate}), certificate);
        access.login.certificate = store.path(digest({certificate}));
        access.login.holds_until = now() + certificate_seconds;
    }

    void write_to_profile() {
        const auto done =
            gce::enrol_in_os_login(reader.client(), vm, key(), needed_until(reader.config(), vm, deadline), deadline);
        if (!has_word(done.users, access.login.user)) access.login.user = first_set(done.users);
        announce(done, "the OS Login profile of " + gce::who(reader.client().credentials().principal()));
    }

    void write_to(const gce::Vm& holder) {
        announce(gce::enrol_in_metadata(reader.client(), holder, key(), needed_until(reader.config(), vm, deadline),
                                        deadline),
                 "the metadata of " + (holder.name.empty() ? "the project " + vm.project : vm.label()));
    }

    // False if the caller may not.
    bool write_to_project() {
        try {
            write_to({vm.project});
            return true;
        } catch (const Error& error) {
            if (error.fault() != Fault::api_denied) throw;
            log::announce("writing the key to the VM and not to its project, because " + error.cause());
            return false;
        }
    }

    void announce(const gce::Enrolment& done, const std::string& where) {
        const std::string& user = access.login.user;
        access.login.holds_until = done.expires;
        contact.note_write();  // even if it was another machine that has just written it
        if (!done.written) return;
        log::announce(sformat("enrolled the key {} for user {} in {}{}", reader.config().key_file(), user, where,
                              done.expires == gce::never ? "" : ", until " + format_utc(done.expires)));
        if (user == "root") {
            log::announce(
                "that key is for root, which Google's images do not let log in. Set ansible_user, or in AWX the "
                "user of a machine credential, and remove the key with 'iapssh keys'");
        }
        if (done.is_last) {
            log::announce(sformat(
                "{0} has no lasting key in that metadata of {1}. When this one expires, the guest agent deletes "
                "the whole authorized_keys of {0} on each VM that reads it",
                user, vm.project));
        }
    }
};

}  // namespace

// A key with a short life is renewed once, not for every VM.
std::int64_t needed_until(const gcloud::Config& config, const gce::Vm& vm, Deadline& deadline) {
    return deadline.clock().unix_seconds() +
           (FirstContact(config, vm, deadline).key_may_be_on_its_way() ? 0 : renew_within);
}

Login enrol(const AccessReader& reader, const openssh::Call& call, const Access& access, bool may_make_user,
            std::int64_t since, Deadline& deadline) {
    if (access.standing.security_keys) {
        throw Error("iapssh's own client does not support OS Login security keys", "", Fault::unsupported);
    }
    Writer writer{reader, call, access, deadline};
    const auto next_step = [&] {
        writer.access = reader.read(call, access.instance, since, deadline);
        return decide(writer.access.standing, {.may_make_user = may_make_user},
                      needed_until(reader.config(), writer.vm, deadline));
    };
    // What is written for one VM conflicts with nothing.
    Step step = next_step();
    os::Lock turn;
    if (step == Step::write_to_profile || step == Step::write_to_project || writer.access.login.user.empty()) {
        turn = writer.contact.take_turn();
        step = next_step();
    }
    if (step == Step::refuse) throw Error("the keys of " + access.login.user + " have just been removed", "Try again");
    if (step == Step::sign) writer.sign();
    if (step == Step::write_to_profile) writer.write_to_profile();
    if (step == Step::write_to_project && !writer.write_to_project()) step = Step::write_to_vm;
    if (step == Step::write_to_vm) {
        turn.release();
        writer.write_to(writer.vm);
    }
    Login login = writer.access.login;
    if (step == Step::write_to_profile || step == Step::write_to_project) writer.read_again();
    return login;
}

}  // namespace iapssh::login
