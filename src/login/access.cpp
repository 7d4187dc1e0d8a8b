#include "iapssh/login/access.hpp"

#include <future>

#include "base/record.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/gce/api.hpp"
#include "iapssh/gce/enrolment.hpp"
#include "iapssh/login/keys.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/lock.hpp"

namespace iapssh::login {
namespace {

struct Profile {
    Words users;
    std::int64_t key_expires = 0;
};

template <typename Facts>
struct Dated {
    std::int64_t asked_at = 0;
    Facts facts{};
};

}  // namespace

template <typename Fetch>
auto AccessReader::cached(const Words& about, std::int64_t since, Deadline& deadline, const Fetch& fetch) const {
    using Kept = Dated<decltype(fetch())>;
    const std::string name = "read-" + digest({cache_.folder(), config_.identity(), digest(about)});
    std::optional<Kept> kept;
    const auto is_there = [&] { return (kept = record::decode<Kept>(cache_.get(name))) && kept->asked_at >= since; };
    if (!is_there()) {
        os::do_once(name, deadline, is_there, [&] {
            kept = Kept{deadline.clock().unix_nanoseconds(), fetch()};
            cache_.try_put(name, record::encode(*kept));
        });
    }
    return kept->facts;
}

Metadata AccessReader::project(const std::string& project, std::int64_t since, Deadline& deadline) const {
    return cached({project}, since, deadline,
                  [&] { return summary_of(gce::project_metadata(client_, project, deadline)); });
}

Access AccessReader::read(const openssh::Call& call, const gce::Vm& vm, Deadline& deadline) const {
    if (vm.in_group()) {
        Access access{.instance = {.vm = vm, .status = "RUNNING"}, .login = requested_login(config_, call)};
        // Each network may have its own host at that address.
        access.login.host_key_alias = lower(join({"iap", vm.name, vm.network, vm.zone, vm.project}, "."));
        return access;
    }
    credentials_.endpoints(deadline);  // so that one thread gets the token
    auto meanwhile = std::async(std::launch::async, [&, own = deadline]() mutable { project(vm.project, 0, own); });
    gce::Instance instance = gce::get_instance(client_, vm, deadline);
    meanwhile.get();
    return read(call, std::move(instance), 0, deadline);
}

Access AccessReader::read(const openssh::Call& call, gce::Instance instance, std::int64_t since,
                          Deadline& deadline) const {
    if (!made_of(instance.id, "")) throw Error("Compute Engine gave no id for the VM", "", Fault::unsupported);
    const std::string& in = instance.vm.project;
    const std::string key = public_key(config_.key_file());
    Login login = requested_login(config_, call);
    Standing standing =
        standing_of(summary_of(instance.metadata, instance.windows), project(in, since, deadline), login.user, key);
    if (standing.os_login) {
        const Profile profile = cached({in, key}, since, deadline, [&] {
            const gce::LoginProfile whole = gce::login_profile(client_, in, deadline);
            return Profile{whole.users, gce::key_in(whole, key).expires};
        });
        if (!has_word(profile.users, login.user)) login.user = first_set(profile.users);
        standing.certificates = standing.certificates || credentials_.effective(deadline).is_federated();
        const bool by_key = !standing.certificates && !standing.security_keys && !login.user.empty();
        standing.enrolled_until = by_key ? profile.key_expires : 0;
    }
    login.host_key_alias = "compute." + instance.id;
    login.holds_until = standing.enrolled_until;
    return {std::move(instance), standing, std::move(login)};
}

void AccessReader::learn_host_keys(const Access& access, Deadline& deadline) const {
    const Login& login = access.login;
    Words keys;
    try {
        if (access.standing.guest_attributes && login.host_key_checking != "no" && !knows_host(login)) {
            keys = gce::host_keys(client_, access.instance.vm, deadline);
        }
    } catch (const Error& error) {
        // Neither OS Login role may read guest attributes, and an organisation can forbid them.
        if (error.fault() != Fault::api_denied) throw;
        log::info("cannot read the published host keys: " + error.cause());
    }
    learn_host(login, keys, deadline);
}

Login with_own_keys(Login login, const std::string& requested_user) {
    if (login.user.empty() || is_domain_user(requested_user)) login.user = requested_user;
    std::erase_if(login.keys, [](const std::string& file) { return !os::exists(file); });
    login.holds_until = gce::never;
    login.own_keys = true;
    return login;
}

}  // namespace iapssh::login
