#pragma once

#include "iapssh/gce/client.hpp"
#include "iapssh/gcloud/credential_source.hpp"
#include "iapssh/gcloud/flags.hpp"
#include "iapssh/os/environment.hpp"

namespace iapssh::gcloud {

// gcloud's properties as gcloud would see them in this call, read without starting it.
class Config {
public:
    // Where iapssh `holds_credentials`, application default credentials stand in for a login. Where they do, or where
    // the key cannot be in its usual place, the flags gain one that tells every gcloud and every proxy so.
    explicit Config(Flags flags, bool holds_credentials = false);
    // The same as gcloud itself has told it, with what its wrapper or its installation adds.
    [[nodiscard]] Config as_told(Dictionary properties, const Dictionary& variables) const;

    [[nodiscard]] const Flags& flags() const { return flags_; }
    [[nodiscard]] const std::string& folder() const { return folder_; }
    [[nodiscard]] bool holds_credentials() const { return holds_credentials_; }
    [[nodiscard]] bool is_installed() const { return program_.has_value(); }
    // The path of gcloud. Throws if it is not installed.
    [[nodiscard]] std::string program() const;
    // "section/name"; empty when unset.
    [[nodiscard]] std::string get(const std::string& property) const;

    [[nodiscard]] const CredentialSource& credential_source() const { return source_; }
    // Whose credentials they are. Empty when unknown.
    [[nodiscard]] std::string account() const;
    // Whom Google sees: the impersonated service account, else that account.
    [[nodiscard]] std::string principal() const;
    // Whether it comes from another identity provider, and so logs in to OS Login with certificates.
    [[nodiscard]] bool is_federated() const;
    // Differs between any two calls that may act as different principals, or on different clouds.
    [[nodiscard]] std::string identity() const;
    // Differs too after a login or any change of configuration.
    [[nodiscard]] std::string login_stamp() const;

    [[nodiscard]] std::string key_file() const;
    // The file that host keys are added to, then any that can only be read.
    [[nodiscard]] Words known_hosts_files() const;
    // What gcloud would apply to a call and iapssh's own client would not; empty if nothing.
    [[nodiscard]] std::string obstacle() const;
    // Throws Fault::unsupported for such a thing.
    [[nodiscard]] gce::Endpoints endpoints() const;

private:
    Flags flags_;
    std::optional<std::string> program_;
    std::string folder_;
    std::string name_;
    std::string text_;
    Dictionary properties_;  // those that no flag or variable has replaced
    Dictionary variables_ = os::environment();
    bool holds_credentials_;
    CredentialSource source_;
};

}  // namespace iapssh::gcloud
