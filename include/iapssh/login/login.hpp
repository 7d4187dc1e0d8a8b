#pragma once

#include "iapssh/gce/vm.hpp"
#include "iapssh/gcloud/config.hpp"
#include "iapssh/openssh/intent.hpp"
#include "iapssh/os/store.hpp"

namespace iapssh::login {

// Who to be on a VM, and how to know it.
struct Login {
    std::string user{};
    int port = 22;
    Words keys{};  // files
    std::string certificate{};
    std::string host_key_alias{};
    std::string host_key_checking{};
    Words known_hosts{};           // files; new host keys go into the first
    openssh::Options options{};    // the rest of what gcloud would give ssh, such as --ssh-flag
    std::int64_t holds_until = 0;  // seconds since 1970
    bool new_key = false;          // it was enrolled just now
    bool own_keys = false;         // nothing was enrolled for it: the caller's own keys or password are to do it
};

// What a call asks for, before Google has had its say. Throws on a user that is not a name.
Login requested_login(const gcloud::Config& config, const openssh::Call& call);
void require_user_name(const std::string& user);
// DOMAIN\user or user@domain. Google has no keys for these.
bool is_domain_user(const std::string& user);

// The Login that last worked for one VM, user, key and Google identity. It outlasts runs.
class Remembered {
public:
    Remembered(const gcloud::Config& config, const openssh::Call& call, const gce::Vm& vm);

    [[nodiscard]] std::optional<Login> recall(const Clock& clock) const;
    void remember(const Login& login) const;
    void forget() const { store_.erase(name_); }

private:
    os::Store store_{"logins"};
    std::string name_;
};

}  // namespace iapssh::login
