#pragma once

#include "iapssh/login/access.hpp"

namespace iapssh::login {

// A job's key expires after this long, where that can remove nothing else.
inline constexpr std::chrono::hours job_key_lifetime{6};

// A key that ends before then is renewed.
std::int64_t needed_until(const gcloud::Config& config, const gce::Vm& vm, Deadline& deadline);

// The Login with gcloud's key, which must exist and is enrolled or signed as `decide` says. `access` was read after
// `since`. Throws Fault::unsupported, before any write, for a login that needs
// gcloud.
Login enrol(const AccessReader& reader, const openssh::Call& call, const Access& access, bool may_make_user,
            std::int64_t since, Deadline& deadline);

}  // namespace iapssh::login
