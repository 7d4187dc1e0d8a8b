#pragma once

#include "iapssh/gce/client.hpp"
#include "iapssh/gcloud/flags.hpp"

namespace iapssh::gcloud {

// gcloud's properties as gcloud would see them in this call, read without starting it.
class Config {
public:
    explicit Config(Flags flags);

    [[nodiscard]] const Flags& flags() const { return flags_; }
    [[nodiscard]] const std::string& folder() const { return folder_; }
    // The path of gcloud. Throws if it is not installed.
    [[nodiscard]] std::string program() const;
    // "section/name"; empty when unset.
    [[nodiscard]] std::string get(const std::string& property) const;

    // Whom Google sees: the impersonated service account, else the account. Empty when unknown.
    [[nodiscard]] std::string principal() const;
    // Differs between any two calls that may act as different principals, or on different clouds.
    [[nodiscard]] std::string identity() const;
    // Differs too after a login or any change of configuration.
    [[nodiscard]] std::string login_stamp() const;

    [[nodiscard]] std::string key_file() const;
    [[nodiscard]] std::string known_hosts_file() const;
    [[nodiscard]] gce::Endpoints endpoints() const;

private:
    Flags flags_;
    std::optional<std::string> program_;
    std::string folder_;
    std::string name_;
    std::string text_;
    Dictionary from_files_;
};

}  // namespace iapssh::gcloud
