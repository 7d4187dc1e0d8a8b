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
    gce::Endpoints endpoints(Deadline& deadline) override { return effective(deadline).endpoints(); }
    // The configuration as gcloud has told it with its token, wherever it is asked for one.
    Config effective(Deadline& deadline);
    void forget_token() const;
    // For gcloud's own OS Login calls, which need the name of a federated identity. Says nothing of failure.
    void learn_federated_name(Deadline& deadline) const;

private:
    struct Kept;

    [[nodiscard]] bool asks_gcloud() const;
    [[nodiscard]] Config config_in(const Kept& kept) const;
    Kept keep(const std::string& rejected, Deadline& deadline) const;
    Kept ask_gcloud(bool force, Deadline& deadline) const;
    gce::Token get_token(const Config& config, Deadline& deadline) const;
    std::string ask_gcloud_for_name(Deadline& deadline) const;

    const Program& program_;
    const Config& config_;
    net::Http& http_;
};

}  // namespace iapssh::gcloud
