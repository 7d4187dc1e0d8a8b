#include "iapssh/login/sources.hpp"

#include "iapssh/base/log.hpp"
#include "iapssh/gce/api.hpp"
#include "iapssh/gce/refusals.hpp"
#include "iapssh/gcloud/commands.hpp"
#include "iapssh/login/first_contact.hpp"
#include "iapssh/login/keys.hpp"
#include "iapssh/login/stand_in.hpp"

namespace iapssh::login {
namespace {

constexpr std::int64_t renew_within = 120;
constexpr std::int64_t certificate_seconds = 120;  // OS Login signs for minutes

Login run_gcloud(const gcloud::Program& gcloud, const openssh::Call& call, const gce::Vm& vm,
                 const FirstContact::KeyFlags& flags, Deadline& deadline) {
    const gcloud::Config& config = gcloud.config();
    const os::Command command = gcloud::login_command(config, call, vm, flags.words);
    const StandIn stand_in;
    Login login = take_over(gcloud.run(stand_in.apply_to(command, config), deadline), requested_login(config, call));
    if (flags.renewed_at) login.holds_until = *flags.renewed_at;
    if (!login.certificate.empty()) login.holds_until = deadline.clock().unix_seconds() + certificate_seconds;
    learn_host(login, stand_in.published_host_keys(), deadline);
    return login;
}

}  // namespace

Login ask_gcloud(const gcloud::Program& gcloud, const openssh::Call& call, const gce::Vm& vm, Deadline& deadline) {
    const FirstContact contact(gcloud.config(), call, vm, deadline);
    const auto flags = contact.key_flags();
    const os::Lock turn = contact.take_turn([&] { return contact.is_settled(); });
    try {
        Login login = run_gcloud(gcloud, call, vm, flags, deadline);
        // gcloud does not tell when it adds a key to OS Login.
        contact.note_answer(login, true);
        return login;
    } catch (const Error& error) {
        throw error.fault() == Fault::gcloud && contact.is_in_burst() ? error.as(Fault::gcloud_in_burst) : error;
    }
}

std::optional<Login> read_google(const AccessReader& reader, const gcloud::Config& config, const openssh::Call& call,
                                 const gce::Vm& vm, Deadline& deadline) {
    const Access access = reader.read(reader.get_instance(vm, deadline), requested_login(config, call), deadline);
    if (!access.enrolled) return std::nullopt;
    reader.learn_host_keys(vm, access, deadline);
    return access.login;
}

Login ask_google(const AccessReader& reader, const gcloud::Program& gcloud, const openssh::Call& call,
                 const gce::Vm& vm, Deadline& deadline) {
    const FirstContact contact(gcloud.config(), call, vm, deadline);
    const Login requested = requested_login(gcloud.config(), call);
    const gce::Instance instance = reader.get_instance(vm, deadline);
    gce::require_running(instance);

    Access access;
    const auto in_place = [&] {
        access = reader.read(instance, requested, deadline);
        require_native(access);
        // A key with a short life is renewed once, not for every VM.
        const std::int64_t margin = contact.key_may_be_on_its_way() ? 0 : renew_within;
        return access.login.holds_until > deadline.clock().unix_seconds() + margin;
    };
    if (!in_place()) {
        // A write to one VM's own metadata conflicts with no other.
        const os::Lock turn = access.own_keys ? os::Lock() : contact.take_turn(in_place);
        if (turn || access.own_keys) {
            log::info("having gcloud enrol the key for " + vm.label());
            // Not checking keeps gcloud from guest attributes, which it would insist on reading.
            openssh::Call unchecked = call;
            unchecked.options.insert(unchecked.options.begin(), openssh::keyword("StrictHostKeyChecking", "no"));
            access.login = run_gcloud(gcloud, unchecked, vm, contact.key_flags(), deadline);
            access.login.host_key_checking = requested.host_key_checking;
            access.login.new_key = true;
            contact.note_answer(access.login, false);
            if (!access.own_keys) reader.forget(vm.project, deadline);
        }
    }
    reader.learn_host_keys(vm, access, deadline);
    return access.login;
}

}  // namespace iapssh::login
