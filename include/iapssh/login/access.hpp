#pragma once

#include "iapssh/gce/compute.hpp"
#include "iapssh/login/login.hpp"
#include "iapssh/login/metadata.hpp"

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
    std::string misread{};        // as in LoginRules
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

    // From the cache where that has it. What is not `enough` rests on a read that was made just now.
    Standing standing(const gce::Vm& vm, const std::string& user, Deadline& deadline,
                      const std::function<bool(const Standing&)>& enough = {}) const;
    Metadata project(const std::string& project, Deadline& deadline) const;
    // Asks nobody.
    [[nodiscard]] std::optional<Metadata> cached_vm(const gce::Vm& vm) const;
    // For a list that has each VM's metadata and disks.
    void note_list(const std::string& project, const std::vector<gce::Instance>& instances) const;

    // The expiry that gcloud was last seen to give the key; 0 if none. `place` is a VM's path, or for OS Login its
    // project.
    [[nodiscard]] std::int64_t written_expiry(const std::string& place) const;
    void note_written_expiry(const std::string& place, std::int64_t expires) const;

    // Adds the host keys that the VM has published, if known_hosts has none for it.
    void learn_host_keys(const gce::Vm& vm, const Access& access, Deadline& deadline) const;
    // Forgets what the cache says of the project's keys and the profile.
    void forget(const std::string& project, Deadline& deadline) const;
    // The same, and of the VM too.
    void forget(const gce::Vm& vm, Deadline& deadline) const;

private:
    [[nodiscard]] std::string cache_name(const char* what, const std::string& of) const;
    // For what depends on the key too.
    [[nodiscard]] std::string key_cache_name(const char* what, const std::string& of) const;

    const gce::Reader& google_;
    const gcloud::Config& config_;
    const os::Store& cache_;
};

// Throws Fault::unsupported for a kind of login that only gcloud can do.
void require_native(const Access& access);

// The requested user if the profile has it, else its primary one; empty if it has none.
std::string os_login_user(const Words& users, const std::string& requested);

}  // namespace iapssh::login
