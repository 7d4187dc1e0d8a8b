#pragma once

#include "iapssh/login/login.hpp"
#include "iapssh/os/subprocess.hpp"

// What a caller brings to log in with.
namespace iapssh::login {

// How ssh is to get the password, if the caller has one.
enum class Password { none, terminal, askpass };

Password password_of(const openssh::Call& call);

enum class Keys {
    enrolled,   // gcloud's key, enrolled wherever it is missing
    own_first,  // the caller's own keys or password; that key only if the VM refuses them
    own_only,
};

// `enrol` is the setting.
bool never_enrols(bool enrol, const openssh::Call& call, const gce::Vm& vm);
Keys keys_for(bool enrol, const gcloud::Config& config, const openssh::Call& call, const gce::Vm& vm, Password password,
              os::Runner& runner);

}  // namespace iapssh::login
