#include "iapssh/login/access.hpp"

#include <future>
#include <limits>

#include "base/record.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/gce/api.hpp"
#include "iapssh/login/keys.hpp"
#include "iapssh/os/lock.hpp"

namespace iapssh::login {
namespace {

constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();

struct ProfileFacts {
    Words users;
    std::int64_t key_expires = 0;
};

template <typename Fetch>
auto cached(const os::Store& cache, const std::string& name, Deadline& deadline, const Fetch& fetch) {
    using Facts = decltype(fetch());
    std::optional<Facts> facts;
    const auto present = [&] { return (facts = record::decode<Facts>(cache.get(name))).has_value(); };
    if (!present()) {
        os::do_once(name, deadline, present, [&] { cache.try_put(name, record::encode(*(facts = fetch()))); });
    }
    return *facts;
}

ProfileFacts facts_of(const gce::LoginProfile& profile, const std::string& key) {
    ProfileFacts facts{profile.users};
    for (const auto& entry : profile.keys) {
        if (key.empty() || profile.users.empty() || !contains(entry.text, key)) continue;
        facts.key_expires = std::max(facts.key_expires, entry.expires == 0 ? never : entry.expires);
    }
    return facts;
}

std::string beyond_native(const std::function<bool(const char*)>& enabled, const gce::Instance& instance,
                          const std::string& principal) {
    if (enabled("enable-oslogin-certificates")) return "OS Login certificates";
    if (enabled("enable-oslogin-2fa")) return "OS Login with two-step verification";
    if (enabled("enable-oslogin-sk")) return "OS Login security keys";
    if (instance.windows) return "OS Login on Windows";
    if (!contains(principal, "@") || contains(principal, "://")) return "OS Login without an e-mail address as account";
    return {};
}

}  // namespace

std::optional<std::int64_t> metadata_key_expiry(const std::string& lines, const std::string& user,
                                                const std::string& key) {
    std::optional<std::int64_t> latest;
    for (const auto& line : split_list(lines, "\n")) {
        const Words parts = split_list(line, " \t");
        if (parts.size() < 2 || !line.starts_with(user + ":") || parts[1] != key) continue;
        std::int64_t expires = never;
        if (parts.size() > 3 && parts[2] == "google-ssh") {
            expires = parse_utc(between(replace_all(line, " ", ""), R"("expireOn":")", "\"")).value_or(never);
        }
        latest = std::max(latest.value_or(0), expires);
    }
    return latest;
}

std::string AccessReader::cache_name(const std::string& what, const std::string& project) const {
    return what + "-" + digest({cache_.folder(), config_.identity(), project, public_key(config_.key_file())});
}

// Project metadata may hold secrets, so only this much of it is kept.
struct AccessReader::ProjectFacts {
    Words switches_on;
    std::string key_lines;  // those with our own key
};

AccessReader::ProjectFacts AccessReader::project_facts(const std::string& project, Deadline& deadline) const {
    return cached(cache_, cache_name("project", project), deadline, [&] {
        const Dictionary metadata = gce::get_project_metadata(client_, project, deadline);
        const std::string key = public_key(config_.key_file());
        ProjectFacts facts;
        for (const auto& [name, value] : metadata) {
            if (name.starts_with("enable-") && lower(value) == "true") facts.switches_on.push_back(name);
        }
        for (const auto& line :
             split_list(value_of(metadata, "ssh-keys") + "\n" + value_of(metadata, "sshKeys"), "\n")) {
            if (!key.empty() && contains(line, key)) facts.key_lines += line + "\n";
        }
        return facts;
    });
}

gce::Instance AccessReader::get_instance(const gce::Vm& vm, Deadline& deadline) const {
    if (cache_.has(cache_name("project", vm.project))) return gce::get_instance(client_, vm, deadline);
    client_.credentials().token("", deadline);  // both need it
    auto project = std::async(std::launch::async, [&, own = deadline]() mutable { project_facts(vm.project, own); });
    gce::Instance instance = gce::get_instance(client_, vm, deadline);
    project.get();
    return instance;
}

Access AccessReader::read(const gce::Instance& instance, Login requested, Deadline& deadline) const {
    if (!made_of(instance.id, "")) throw Error("Compute Engine gave no id for the VM", "", Fault::unsupported);
    const std::string& project = instance.vm.project;
    const std::string key = public_key(config_.key_file());
    const ProjectFacts shared = project_facts(project, deadline);
    const auto own = [&](const char* name) { return value_of(instance.metadata, name); };
    const auto enabled = [&](const char* name) {
        return instance.metadata.contains(name) ? lower(own(name)) == "true" : has_word(shared.switches_on, name);
    };
    Access access{.login = std::move(requested),
                  .os_login = enabled("enable-oslogin"),
                  .guest_attributes = enabled("enable-guest-attributes")};
    Login& login = access.login;
    login.host_key_alias = "compute." + instance.id;

    if (access.os_login) {
        access.beyond_native = beyond_native(enabled, instance, client_.credentials().principal());
        if (!access.beyond_native.empty()) return access;
        const ProfileFacts profile = cached(cache_, cache_name("profile", project), deadline, [&] {
            return facts_of(gce::get_login_profile(client_, project, deadline), key);
        });
        if (!has_word(profile.users, login.user)) login.user = first_set(profile.users);
        login.holds_until = profile.key_expires;
    } else {
        access.own_keys = !own("sshKeys").empty() || enabled("block-project-ssh-keys");
        const std::string lines =
            join({own("ssh-keys"), own("sshKeys"), access.own_keys ? "" : shared.key_lines}, "\n");
        login.holds_until = metadata_key_expiry(lines, login.user, key).value_or(0);
    }
    access.enrolled = login.holds_until > deadline.clock().unix_seconds();
    return access;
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
            keys = gce::get_host_keys(client_, vm, deadline);
        }
    } catch (const Error& error) {
        // Neither OS Login role may read guest attributes.
        if (error.fault() != Fault::api_denied) throw;
        log::info("cannot read the published host keys: " + error.cause());
    }
    learn_host(login, keys, deadline);
}

void AccessReader::forget(const std::string& project, Deadline& deadline) const {
    for (const char* what : {"project", "profile"}) {
        const std::string name = cache_name(what, project);
        const os::Lock lock = os::lock(name, deadline);  // a read that is under way must not outlast this
        cache_.erase(name);
    }
}

}  // namespace iapssh::login
