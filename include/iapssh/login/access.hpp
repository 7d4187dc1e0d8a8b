#pragma once

#include "iapssh/gce/client.hpp"
#include "iapssh/gcloud/credentials.hpp"
#include "iapssh/login/login.hpp"
#include "iapssh/login/metadata.hpp"

// Finding out, by reads alone, how a call can log in to a VM.
namespace iapssh::login {

struct Access {
    gce::Instance instance{};
    Standing standing{};
    // With gcloud's key, and for as long as that is enrolled. The user is empty when OS Login has no account for the
    // caller yet.
    Login login{};
};

// The project and the OS Login profile are read once for all the processes that share the cache.
class AccessReader {
public:
    AccessReader(const gce::Client& client, gcloud::Credentials& credentials, const gcloud::Config& config,
                 const os::Store& cache)
        : client_(client), credentials_(credentials), config_(config), cache_(cache) {}

    [[nodiscard]] const gce::Client& client() const { return client_; }
    [[nodiscard]] const gcloud::Config& config() const { return config_; }

    // Reads the VM, and its project meanwhile.
    Access read(const openssh::Call& call, const gce::Vm& vm, Deadline& deadline) const;
    // The same for a VM that has been read. What was read before `since`, in nanoseconds since 1970, is read again.
    Access read(const openssh::Call& call, gce::Instance instance, std::int64_t since, Deadline& deadline) const;
    // Adds the host keys that the VM has published, if known_hosts has none for it.
    void learn_host_keys(const Access& access, Deadline& deadline) const;

private:
    template <typename Fetch>
    auto cached(const Words& about, std::int64_t since, Deadline& deadline, const Fetch& fetch) const;
    Metadata project(const std::string& project, std::int64_t since, Deadline& deadline) const;

    const gce::Client& client_;
    gcloud::Credentials& credentials_;
    const gcloud::Config& config_;
    const os::Store& cache_;
};

// The Login with whatever keys or password the caller has, and with gcloud's key only if that exists.
Login with_own_keys(Login login, const std::string& requested_user);

}  // namespace iapssh::login
