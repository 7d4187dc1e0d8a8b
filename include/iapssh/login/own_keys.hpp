#pragma once

#include "iapssh/login/login.hpp"
#include "iapssh/os/subprocess.hpp"

// What a caller brings to log in with.
namespace iapssh::login {

// How ssh is to get the password, if the caller has one.
enum class Password { none, terminal, askpass };

Password password_of(const openssh::Call& call);

// Whether it names a key file that exists, or `with_agent` has a key in ssh-agent.
bool brings_key(const openssh::Call& call, bool with_agent, os::Runner& runner);

// `enrol` is the setting.
bool never_enrols(bool enrol, const openssh::Call& call, const gce::Vm& vm);

}  // namespace iapssh::login
