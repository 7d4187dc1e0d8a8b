#pragma once

#include "iapssh/gce/client.hpp"
#include "iapssh/gce/compute.hpp"
#include "iapssh/login/login.hpp"

// Finding out from Google's APIs what gcloud would work out before it runs ssh.
namespace iapssh::login {

struct Access {
    // It holds until the key expires, and not at all if the key is not enrolled for this user. The user is empty when
    // OS Login has no account for the caller yet.
    Login login{};
    bool enrolled = false;
    bool os_login = false;
    bool own_keys = false;  // the VM ignores the project's keys
    bool guest_attributes = false;
    std::string beyond_native{};  // a kind of login that only gcloud can do
};

// Only reads. The project and the OS Login profile are read once per cache.
class AccessReader {
public:
    AccessReader(const gce::Client& client, const gcloud::Config& config, const os::Store& cache)
        : client_(client), config_(config), cache_(cache) {}

    [[nodiscard]] const gce::Client& client() const { return client_; }

    // Reads the project meanwhile, so that `read` seldom has to wait for Google.
    gce::Instance get_instance(const gce::Vm& vm, Deadline& deadline) const;
    Access read(const gce::Instance& instance, Login requested, Deadline& deadline) const;
    // Adds the host keys that the VM has published, if known_hosts has none for it.
    void learn_host_keys(const gce::Vm& vm, const Access& access, Deadline& deadline) const;
    // Forgets what the cache says of the project's keys and the profile.
    void forget(const std::string& project, Deadline& deadline) const;

private:
    struct ProjectFacts;

    ProjectFacts project_facts(const std::string& project, Deadline& deadline) const;
    [[nodiscard]] std::string cache_name(const std::string& what, const std::string& project) const;

    const gce::Client& client_;
    const gcloud::Config& config_;
    const os::Store& cache_;
};

// Throws Fault::unsupported for a kind of login that only gcloud can do.
void require_native(const Access& access);

// The latest expiry, in seconds since 1970, among the lines of "ssh-keys" metadata that give this key to this user.
std::optional<std::int64_t> metadata_key_expiry(const std::string& lines, const std::string& user,
                                                const std::string& key);

}  // namespace iapssh::login
