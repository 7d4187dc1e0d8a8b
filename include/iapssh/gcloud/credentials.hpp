#pragma once

#include "iapssh/gcloud/program.hpp"

namespace iapssh::gcloud {

// The access token that gcloud would use. All processes of one identity share one start of gcloud per token.
class Credentials final : public gce::Credentials {
public:
    explicit Credentials(const Program& program) : program_(program) {}

    [[nodiscard]] std::string principal() const override { return program_.config().principal(); }
    std::string token(const std::string& rejected, Deadline& deadline) override;
    void forget_token() const;

private:
    const Program& program_;
};

}  // namespace iapssh::gcloud
