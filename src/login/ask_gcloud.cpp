// gcloud enrols a key wherever it thinks best, with whatever expiry it is told. So its flags are chosen from reads, and
// it is not asked at all where those show that it would do harm.
#include "iapssh/gcloud/commands.hpp"
#include "iapssh/login/gcloud_shim.hpp"
#include "iapssh/login/keys.hpp"
#include "iapssh/login/sources.hpp"
#include "login/announce.hpp"

namespace iapssh::login {
namespace {

struct Plan {
    FirstContact::KeyFlags flags;
    bool writes_profile = false;  // gcloud writes an expiry to OS Login each time that it is given one
    bool is_for_vm = false;       // the expiry is safe only if the key goes to the VM, which has yet to be seen
    bool is_last_key = false;     // it expires, and the user has no lasting one
};

Plan plan_for(const AccessReader& reader, const FirstContact& contact, const std::string& user, const gce::Vm& vm,
              Deadline& deadline) {
    Plan plan{contact.key_flags()};
    if (plan.flags.expires == gce::never) return plan;
    const Standing standing = reader.standing(vm, user, deadline);
    if (const LoginRules& rules = standing.rules; rules.os_login) {
        if (rules.certificates || rules.security_keys || reader.config().is_federated()) return plan;
        plan.writes_profile = plan.flags.expires != reader.written_expiry(vm.project);
        if (plan.writes_profile) return plan;
        std::erase_if(plan.flags.words, [](const std::string& word) { return word.starts_with("--ssh-key-expir"); });
    } else if (plan.flags.by_default) {
        const JobExpiry expiry = job_expiry(standing);
        if (expiry == JobExpiry::unsafe) plan.flags = contact.key_flags(false);
        plan.is_for_vm = expiry == JobExpiry::safe_on_vm && plan.flags.expires != reader.written_expiry(vm.path());
    } else {
        const UserKeys& keys = rules.blocks_project_keys ? standing.on_vm : standing.in_project;
        plan.is_last_key = !keys.has_lasting && keys.own_expires != gce::never;
    }
    return plan;
}

// The switch that gcloud would misread, if the VM has been read. That is not worth two more starts for every VM.
std::string known_misreading(const AccessReader& reader, const std::string& user, const gce::Vm& vm,
                             Deadline& deadline) {
    if (!reader.cached_vm(vm)) return {};
    const auto is_plain = [](const Standing& standing) { return standing.rules.misread.empty(); };
    return reader.standing(vm, user, deadline, is_plain).rules.misread;
}

// One "gcloud compute ssh".
Login run_gcloud(const gcloud::Program& gcloud, const FirstContact& contact, const openssh::Call& call,
                 const gce::Vm& vm, const Plan& plan, Deadline& deadline) {
    const gcloud::Config& config = gcloud.config();
    const GcloudShim shim;
    os::RunResult result;
    try {
        const os::Command command = shim.apply_to(gcloud::login_command(config, call, vm, plan.flags.words), config);
        result = gcloud.run(command, deadline, has_handed_over);
    } catch (const Error& error) {
        throw error.fault() == Fault::gcloud && contact.is_in_burst() ? error.as(Fault::gcloud_in_burst) : error;
    }
    const Login requested = requested_login(config, call);
    Login login = take_over(result.out, requested);
    if (plan.flags.renewed_at) login.holds_until = *plan.flags.renewed_at;
    if (!login.certificate.empty()) login.holds_until = deadline.clock().unix_seconds() + certificate_seconds;
    learn_host(login, shim.published_host_keys(), deadline);

    // gcloud does not tell when it adds a key to OS Login. It must have, if OS Login chose the user and the key is new.
    contact.note_answer(login, true);
    const bool os_login = plan.writes_profile || (login.certificate.empty() && login.user != requested.user);
    if (login.new_key || (os_login && claim_new_key(config.key_file())) || plan.writes_profile) {
        const Place metadata = contains(result.err, "instance ssh metadata") ? Place::instance : Place::project;
        announce_enrolment(config, login.user, vm, login.new_key ? metadata : Place::profile,
                           plan.flags.expires.value_or(gce::never));
    }
    if (login.new_key && plan.is_last_key) warn_of_last_key(login.user, vm.project);
    return login;
}

}  // namespace

Words key_flags_for_gcloud(const AccessReader& reader, const openssh::Call& call, const gce::Vm& vm, bool warns,
                           Deadline& deadline) {
    const FirstContact contact(reader.config(), call, vm, deadline);
    if (const auto flags = contact.key_flags(); !flags.by_default && !warns) return flags.words;
    const std::string user = requested_login(reader.config(), call).user;
    const Plan plan = plan_for(reader, contact, user, vm, deadline);
    if (plan.is_last_key) warn_of_last_key(user, vm.project);
    return plan.flags.words;
}

std::optional<Login> ask_gcloud(const gcloud::Program& gcloud, const AccessReader& reader, const openssh::Call& call,
                                const gce::Vm& vm, Scope scope, bool needs_login, Deadline& deadline) {
    const gcloud::Config& config = gcloud.config();
    const FirstContact contact(config, call, vm, deadline);
    const std::string user = requested_login(config, call).user;
    const auto current_plan = [&] { return plan_for(reader, contact, user, vm, deadline); };
    Plan plan = current_plan();

    if (const auto misread = known_misreading(reader, user, vm, deadline); !misread.empty() || scope == Scope::vm) {
        const Access access = read_access(reader, call, vm, {.connects = true}, deadline);
        if (access.enrolled) return access.login;
        if (!misread.empty()) throw misread_switch(misread);
        throw Error("gcloud cannot be kept from giving " + user + " a key for the whole project",
                    "Set tunnel = native, which writes it to the VM, or enrol = yes");
    }
    // A gcloud that is exec'd leaves nobody to look at what it wrote.
    const bool is_watched = plan.is_for_vm || (plan.writes_profile && plan.flags.expires);
    if (!needs_login && !is_watched) return std::nullopt;

    const os::Lock turn = contact.take_turn([&] {
        if (plan.writes_profile) plan = current_plan();
        return contact.is_settled() && !plan.writes_profile;
    });
    Login login = run_gcloud(gcloud, contact, call, vm, plan, deadline);
    if (plan.writes_profile && plan.flags.expires) reader.note_written_expiry(vm.project, *plan.flags.expires);
    if (plan.is_for_vm) {
        reader.forget(vm.project, deadline);
        const UserKeys shared = keys_of(reader.project(vm.project, deadline), user, public_key(config.key_file()));
        if (shared.own_expires != 0 && shared.own_expires != gce::never && !shared.has_lasting) {
            // It went to the project after all, where it must not be the user's last.
            login = run_gcloud(gcloud, contact, call, vm, {contact.key_flags(false)}, deadline);
            reader.forget(vm.project, deadline);
        } else {
            reader.note_written_expiry(vm.path(), plan.flags.expires.value_or(0));
        }
    }
    return login;
}

}  // namespace iapssh::login
