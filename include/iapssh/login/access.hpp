#pragma once

#include "iapssh/gce/compute.hpp"
#include "iapssh/login/login.hpp"

// Finding out, by reads alone, what gcloud would work out before it runs ssh.
namespace iapssh::login {

struct Access {
    // It holds until the key expires, and not at all if the key is not enrolled for this user. The user is empty when
    // OS Login has no account for the caller yet.
    Login login{};
    bool enrolled = false;
    bool os_login = false;
    bool certificates = false;         // OS Login signs the key for each VM, and does not keep it
    bool blocks_project_keys = false;  // the VM ignores the project's keys
    bool guest_attributes = false;
    std::string beyond_native{};  // a kind of login that only gcloud can do
};

// What the metadata that a key would go into holds for its user.
struct Standing {
    bool os_login = false;         // so it would go into none
    bool is_known = false;         // the user has a key there, or in the project's
    bool has_lasting_key = false;  // other than gcloud's
    bool has_own_lasting_key = false;
};

// The project and the OS Login profile are read once per cache.
class AccessReader {
public:
    AccessReader(const gce::Reader& google, const gcloud::Config& config, const os::Store& cache)
        : google_(google), config_(config), cache_(cache) {}

    [[nodiscard]] const gcloud::Config& config() const { return config_; }

    // Reads the project meanwhile, so that `read` seldom has to wait for Google.
    gce::Instance get_instance(const gce::Vm& vm, Deadline& deadline) const;
    Access read(const gce::Instance& instance, Login requested, Deadline& deadline) const;
    Standing standing(const gce::Vm& vm, const std::string& user, Deadline& deadline) const;
    // The names of the project's "enable-" switches that are on.
    Words project_switches(const std::string& project, Deadline& deadline) const;
    // Adds the host keys that the VM has published, if known_hosts has none for it.
    void learn_host_keys(const gce::Vm& vm, const Access& access, Deadline& deadline) const;
    // Forgets what the cache says of the project's keys and the profile.
    void forget(const std::string& project, Deadline& deadline) const;

private:
    struct ProjectFacts;

    // `key` is the base64 part of the user's.
    ProjectFacts project_facts(const std::string& project, const std::string& key, Deadline& deadline) const;
    [[nodiscard]] std::string cache_name(const char* what, const std::string& project, const std::string& key) const;

    const gce::Reader& google_;
    const gcloud::Config& config_;
    const os::Store& cache_;
};

// Throws Fault::unsupported for a kind of login that only gcloud can do.
void require_native(const Access& access);

// The requested user if the profile has it, else its primary one; empty if it has none.
std::string os_login_user(const Words& users, const std::string& requested);

}  // namespace iapssh::login
