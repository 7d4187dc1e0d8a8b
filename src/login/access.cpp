#include "iapssh/login/access.hpp"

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

// A switch on the VM beats the project's.
bool is_enabled(const gce::Instance& instance, const Words& project_switches, const char* name) {
    return instance.metadata.contains(name) ? lower(instance.metadata.at(name)) == "true"
                                            : has_word(project_switches, name);
}

bool has_os_login(const gce::Instance& instance, const Words& project_switches) {
    return is_enabled(instance, project_switches, "enable-oslogin") && !instance.windows;
}

bool blocks_project_keys(const gce::Instance& instance) {
    return !value_of(instance.metadata, "sshKeys").empty() || is_enabled(instance, {}, "block-project-ssh-keys");
}

std::string keys_in(const Dictionary& metadata) {
    return value_of(metadata, "ssh-keys") + "\n" + value_of(metadata, "sshKeys");
}

}  // namespace

std::string os_login_user(const Words& users, const std::string& requested) {
    return has_word(users, requested) ? requested : first_set(users);
}

std::string AccessReader::cache_name(const char* what, const std::string& project, const std::string& key) const {
    return what + ("-" + digest({cache_.folder(), config_.identity(), project, key}));
}

// Project metadata may hold secrets, so only this much of it is kept.
struct AccessReader::ProjectFacts {
    Words switches_on;
    std::string key_lines;  // those with our own key
    Words users;
    Words lasting_users;  // by another key than ours
};

AccessReader::ProjectFacts AccessReader::project_facts(const std::string& project, const std::string& key,
                                                       Deadline& deadline) const {
    return cached(cache_, cache_name("project", project, key), deadline, [&] {
        const Dictionary metadata = google_.project_metadata(project, deadline);
        ProjectFacts facts;
        for (const auto& [name, value] : metadata) {
            if (name.starts_with("enable-") && lower(value) == "true") facts.switches_on.push_back(name);
        }
        for (const auto& line : gce::parse_key_lines(keys_in(metadata))) {
            if (!key.empty() && line.blob == key) facts.key_lines += line.text + "\n";
            append_new(facts.users, {line.user});
            if (line.lasts() && line.blob != key) append_new(facts.lasting_users, {line.user});
        }
        return facts;
    });
}

gce::Instance AccessReader::get_instance(const gce::Vm& vm, Deadline& deadline) const {
    const std::string key = public_key(config_.key_file());
    if (cache_.has(cache_name("project", vm.project, key))) return google_.describe(vm, deadline);
    auto project =
        std::async(std::launch::async, [&, own = deadline]() mutable { project_facts(vm.project, key, own); });
    gce::Instance instance = google_.describe(vm, deadline);
    project.get();
    return instance;
}

Access AccessReader::read(const gce::Instance& instance, Login requested, Deadline& deadline) const {
    if (!made_of(instance.id, "")) throw Error("Compute Engine gave no id for the VM", "", Fault::unsupported);
    const std::string& project = instance.vm.project;
    const std::string key = public_key(config_.key_file());
    const ProjectFacts shared = project_facts(project, key, deadline);
    const auto enabled = [&](const char* name) { return is_enabled(instance, shared.switches_on, name); };
    Access access{.login = std::move(requested),
                  .os_login = has_os_login(instance, shared.switches_on),
                  .guest_attributes = enabled("enable-guest-attributes")};
    Login& login = access.login;
    login.host_key_alias = "compute." + instance.id;

    if (access.os_login) {
        if (enabled("enable-oslogin-sk")) access.beyond_native = "OS Login security keys";
        access.certificates = enabled("enable-oslogin-certificates") || config_.is_federated();
        const ProfileFacts profile = cached(cache_, cache_name("profile", project, key), deadline, [&] {
            const gce::LoginProfile whole = google_.login_profile(project, deadline);
            return ProfileFacts{whole.users, gce::key_in(whole, key).expires};
        });
        login.user = os_login_user(profile.users, login.user);
        const bool by_key = !access.certificates && access.beyond_native.empty() && !login.user.empty();
        login.holds_until = by_key ? profile.key_expires : 0;
    } else {
        access.blocks_project_keys = blocks_project_keys(instance);
        const std::string lines =
            keys_in(instance.metadata) + "\n" + (access.blocks_project_keys ? "" : shared.key_lines);
        login.holds_until = gce::metadata_key_expiry(lines, login.user, key);
    }
    access.enrolled = login.holds_until > deadline.clock().unix_seconds();
    return access;
}

Standing AccessReader::standing(const gce::Vm& vm, const std::string& user, Deadline& deadline) const {
    const std::string key = public_key(config_.key_file());
    return cached(cache_, cache_name("standing", vm.path() + " " + user, key), deadline, [&] {
        const gce::Instance instance = get_instance(vm, deadline);
        const ProjectFacts shared = project_facts(vm.project, key, deadline);
        const gce::KeyLines own = gce::parse_key_lines(keys_in(instance.metadata));
        const bool apart = blocks_project_keys(instance);
        return Standing{
            has_os_login(instance, shared.switches_on),
            has_word(shared.users, user) ||
                std::any_of(own.begin(), own.end(), [&](auto& line) { return line.user == user; }),
            apart ? gce::has_lasting_key(own, user, key) : has_word(shared.lasting_users, user),
            gce::metadata_key_expiry(apart ? keys_in(instance.metadata) : shared.key_lines, user, key) == gce::never};
    });
}

Words AccessReader::project_switches(const std::string& project, Deadline& deadline) const {
    return project_facts(project, public_key(config_.key_file()), deadline).switches_on;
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
        // Neither OS Login role may read guest attributes.
        if (error.fault() != Fault::api_denied) throw;
        log::info("cannot read the published host keys: " + error.cause());
    }
    learn_host(login, keys, deadline);
}

void AccessReader::forget(const std::string& project, Deadline& deadline) const {
    const std::string key = public_key(config_.key_file());
    for (const char* what : {"project", "profile"}) {
        const std::string name = cache_name(what, project, key);
        const os::Lock lock = os::lock(name, deadline);  // a read that is under way must not outlast this
        cache_.erase(name);
    }
}

}  // namespace iapssh::login
