#pragma once

#include "iapssh/ansible/config.hpp"
#include "iapssh/resolve/host.hpp"

// The settings as a source of claims.
namespace iapssh::resolve {

// What holds for every host.
struct Rules {
    Words direct{};  // shell patterns
    bool guess = true;
    Claims claims{};

    [[nodiscard]] bool is_direct(const Host& host) const;
};

// `project` is iapssh's setting. Throws on a project or zone under [gcloud] that is none.
Claims claims_of_settings(const ansible::Config& config, const std::string& project);

}  // namespace iapssh::resolve
