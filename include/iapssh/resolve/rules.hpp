#pragma once

#include "iapssh/ansible/config.hpp"
#include "iapssh/resolve/locate.hpp"

namespace iapssh::resolve {

// What the settings say for every host.
struct Rules {
    Words direct{};      // shell patterns
    bool guess = false;  // hosts without a project are in gcloud's default
    Everyone everyone{};
    LoginDefaults login{};

    [[nodiscard]] bool is_direct(const Host& host) const;
};

// From [gcloud] and [defaults]. Throws on a project or zone there that is none.
Rules rules_in(const ansible::Config& config);

}  // namespace iapssh::resolve
