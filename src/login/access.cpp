#include "iapssh/login/access.hpp"

#include <algorithm>
#include <future>

#include "base/record.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/gce/enrolment.hpp"
#include "iapssh/login/keys.hpp"
#include "iapssh/os/lock.hpp"
#include "login/cached.hpp"

namespace iapssh::login {
namespace {

struct ProfileFacts {
    Words users;
    std::int64_t key_expires = 0;
};

struct ListedVm {
    std::string path;
    Metadata metadata;
};

Metadata summary_of(const gce::Instance& instance) {
    return login::summary_of(instance.metadata, instance.windows);
}

}  // namespace

std::string os_login_user(const Words& users, const std::string& requested) {
    return has_word(users, requested) ? requested : first_set(users);
}

std::string AccessReader::cache_name(const char* what, const std::string& of) const {
    return what + ("-" + digest({cache_.folder(), config_.identity(), of}));
}

std::string AccessReader::key_cache_name(const char* what, const std::string& of) const {
    return cache_name(what, of + " " + public_key(config_.key_file()));
}

Metadata AccessReader::project(const std::string& project, Deadline& deadline) const {
    return cached(cache_, cache_name("project", project), deadline,
                  [&] { return summary_of(google_.project_metadata(project, deadline)); });
}

std::optional<Metadata> AccessReader::cached_vm(const gce::Vm& vm) const {
    if (auto own = record::decode<Metadata>(cache_.get(cache_name("vm", vm.path())))) return own;
    const auto list =
        record::decode<std::vector<ListedVm>>(cache_.with_lifetime(list_lifetime).get(cache_name("vms", vm.project)));
    if (!list) return std::nullopt;
    const auto found = std::find_if(list->begin(), list->end(), [&](auto& one) { return one.path == vm.path(); });
    return found == list->end() ? std::nullopt : std::optional(found->metadata);
}

void AccessReader::note_list(const std::string& project, const std::vector<gce::Instance>& instances) const {
    std::vector<ListedVm> list;
    list.reserve(instances.size());
    for (const auto& instance : instances) list.push_back({instance.vm.path(), summary_of(instance)});
    cache_.try_put(cache_name("vms", project), record::encode(list));
}

std::int64_t AccessReader::written_expiry(const std::string& place) const {
    return record::decode<std::int64_t>(cache_.get(key_cache_name("expiry", place))).value_or(0);
}

void AccessReader::note_written_expiry(const std::string& place, std::int64_t expires) const {
    cache_.try_put(key_cache_name("expiry", place), record::encode(expires));
}

gce::Instance AccessReader::get_instance(const gce::Vm& vm, Deadline& deadline) const {
    std::future<void> meanwhile;
    if (!cache_.has(cache_name("project", vm.project))) {
        meanwhile = std::async(std::launch::async, [&, own = deadline]() mutable { project(vm.project, own); });
    }
    gce::Instance instance = google_.describe(vm, deadline);
    if (meanwhile.valid()) meanwhile.get();
    cache_.try_put(cache_name("vm", vm.path()), record::encode(summary_of(instance)));
    return instance;
}

Access AccessReader::read(const gce::Instance& instance, Login requested, Deadline& deadline) const {
    if (!made_of(instance.id, "")) throw Error("Compute Engine gave no id for the VM", "", Fault::unsupported);
    const std::string& in = instance.vm.project;
    const std::string key = public_key(config_.key_file());
    const auto [rules, on_vm, in_project] =
        standing_of(summary_of(instance), project(in, deadline), requested.user, key);
    Access access{.login = std::move(requested),
                  .os_login = rules.os_login,
                  .certificates = rules.certificates || (rules.os_login && config_.is_federated()),
                  .blocks_project_keys = rules.blocks_project_keys,
                  .guest_attributes = rules.guest_attributes,
                  .beyond_native = rules.security_keys ? "OS Login security keys" : "",
                  .misread = rules.misread};
    Login& login = access.login;
    login.host_key_alias = "compute." + instance.id;

    if (access.os_login) {
        const ProfileFacts profile = cached(cache_, key_cache_name("profile", in), deadline, [&] {
            const gce::LoginProfile whole = google_.login_profile(in, deadline);
            return ProfileFacts{whole.users, gce::key_in(whole, key).expires};
        });
        login.user = os_login_user(profile.users, login.user);
        const bool by_key = !access.certificates && access.beyond_native.empty() && !login.user.empty();
        login.holds_until = by_key ? profile.key_expires : 0;
    } else {
        login.holds_until = std::max(on_vm.own_expires, in_project.own_expires);
    }
    access.enrolled = login.holds_until > deadline.clock().unix_seconds();
    return access;
}

Standing AccessReader::standing(const gce::Vm& vm, const std::string& user, Deadline& deadline,
                                const std::function<bool(const Standing&)>& enough) const {
    const auto with = [&](std::optional<Metadata> own) {
        if (!own) own = summary_of(get_instance(vm, deadline));
        return standing_of(*own, project(vm.project, deadline), user, public_key(config_.key_file()));
    };
    const auto own = cached_vm(vm);
    const bool is_fresh = !own && !cache_.has(cache_name("project", vm.project));
    Standing first = with(own);
    if (is_fresh || !enough || enough(first)) return first;
    forget(vm.project, deadline);
    return with(std::nullopt);
}

void require_native(const Access& access) {
    if (!access.beyond_native.empty()) {
        throw Error("native mode does not support " + access.beyond_native, "", Fault::unsupported);
    }
}

void AccessReader::learn_host_keys(const gce::Vm& vm, const Access& access, Deadline& deadline) const {
    const Login& login = access.login;
    Words keys;
    try {
        if (access.guest_attributes && login.host_key_checking != "no" && !knows_host(login)) {
            keys = google_.host_keys(vm, deadline);
        }
    } catch (const Error& error) {
        // Neither OS Login role may read guest attributes, and an organisation can forbid them.
        if (error.fault() != Fault::api_denied) throw;
        log::info("cannot read the published host keys: " + error.cause());
    }
    learn_host(login, keys, deadline);
}

void AccessReader::forget(const gce::Vm& vm, Deadline& deadline) const {
    cache_.erase(cache_name("vm", vm.path()));
    cache_.erase(key_cache_name("expiry", vm.path()));
    forget(vm.project, deadline);
}

void AccessReader::forget(const std::string& project, Deadline& deadline) const {
    for (const auto& name :
         {cache_name("project", project), key_cache_name("profile", project), key_cache_name("expiry", project)}) {
        const os::Lock lock = os::lock(name, deadline);  // a read that is under way must not outlast this
        cache_.erase(name);
    }
}

}  // namespace iapssh::login
