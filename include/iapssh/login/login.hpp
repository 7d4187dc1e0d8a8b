#pragma once

#include "iapssh/gce/vm.hpp"
#include "iapssh/gcloud/config.hpp"
#include "iapssh/openssh/intent.hpp"
#include "iapssh/os/store.hpp"

namespace iapssh::login {

inline constexpr const char* alias_without_id = "compute.INSTANCE_ID";

// Who to be on a VM, and how to know it.
struct Login {
    std::string user{};
    int port = 22;
    Words keys{};  // files
    std::string certificate{};
    std::string host_key_alias{};
    std::string host_key_checking{};
    Words known_hosts{};           // files; new host keys go into the first
    openssh::Options options{};    // those of --ssh-flag
    std::int64_t holds_until = 0;  // seconds since 1970
    bool own_keys = false;         // nothing was enrolled for it: the caller's own keys or password are to do it
    bool by_gcloud = false;        // "gcloud compute ssh" logs in
};

// gcloud's --ssh-flag, as options of ssh.
openssh::Call ssh_flags_of(const gcloud::Config& config);
// What a call asks for, before Google has had its say. Throws on a user that is not a name.
Login requested_login(const gcloud::Config& config, const openssh::Call& call);
void require_user_name(const std::string& user);
// DOMAIN\user or user@domain. Google has no keys for these.
bool is_domain_user(const std::string& user);

// The Login that last worked for one VM, user, key and Google identity. It outlasts runs.
class Remembered {
public:
    Remembered(const gcloud::Config& config, const openssh::Call& call, const gce::Vm& vm)
        : config_(config), call_(call), vm_(vm) {}

    [[nodiscard]] std::optional<Login> recall(const Clock& clock) const;
    void remember(const Login& login) const;
    void forget() const { store_.erase(name()); }

private:
    // It changes when the key is made.
    [[nodiscard]] std::string name() const;

    const gcloud::Config& config_;
    const openssh::Call& call_;
    const gce::Vm& vm_;
    os::Store store_{"logins"};
};

}  // namespace iapssh::login
