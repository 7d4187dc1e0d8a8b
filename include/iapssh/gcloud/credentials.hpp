#pragma once

#include "iapssh/gce/tokens.hpp"
#include "iapssh/gcloud/program.hpp"

namespace iapssh::gcloud {

// Whose the credentials are before any impersonation, as far as the file or an earlier answer tells; else empty.
std::string known_account(const Config& config);

// The access token of a call's credential source. All processes of one identity share each token.
class Credentials final : public gce::Credentials {
public:
    Credentials(const Program& program, net::Http& http) : program_(program), config_(program.config()), http_(http) {}

    [[nodiscard]] std::string principal() const override;
    std::string account(Deadline& deadline) override;
    std::string token(const std::string& rejected, Deadline& deadline) override;
    void forget_token() const;
    // For gcloud's own OS Login calls, which need the name of a federated identity. Says nothing of failure.
    void learn_federated_name(Deadline& deadline) const;

private:
    [[nodiscard]] std::optional<std::string> given_token() const;
    std::string ask_gcloud_for_name(Deadline& deadline) const;
    gce::Token fetch(bool force, Deadline& deadline) const;
    gce::Token ask_gcloud(bool force, Deadline& deadline) const;

    const Program& program_;
    const Config& config_;
    net::Http& http_;
};

}  // namespace iapssh::gcloud
