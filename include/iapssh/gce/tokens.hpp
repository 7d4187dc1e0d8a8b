#pragma once

#include "iapssh/gce/client.hpp"
#include "iapssh/gce/credential_file.hpp"

// Getting an access token without gcloud.
namespace iapssh::gce {

// How long a token is taken to last if its issuer does not tell.
inline constexpr std::int64_t seconds_when_untold = 300;

struct Token {
    std::string text{};
    std::int64_t expires = 0;  // seconds since 1970
    std::string account{};     // empty if whoever issued it did not tell
};

// Throws, naming `source`, unless the text can go into an HTTP header.
std::string checked_token(const std::string& text, const std::string& source);

// By the firmware's name, and with no request.
bool is_on_a_vm();
// Empty unless this is a VM or GCE_METADATA_HOST is set, and under NO_GCE_CHECK.
std::string metadata_server();

class TokenService {
public:
    TokenService(net::Http& http, Endpoints endpoints, Deadline& deadline)
        : http_(http), endpoints_(std::move(endpoints)), deadline_(deadline) {}

    [[nodiscard]] Token from_file(const CredentialFile& file) const;
    [[nodiscard]] Token from_metadata_server(const std::string& host) const;
    // The last account of the chain is the target.
    [[nodiscard]] Token impersonate(const Token& token, Words chain) const;
    // Whose token it is; empty if Google does not tell. `file` is the one that it came from, if any.
    [[nodiscard]] std::string owner_of(const std::string& token, const CredentialFile& file) const;

private:
    // Throws for an outage or a quota.
    [[nodiscard]] net::Reply send(net::Request request) const;
    [[nodiscard]] net::Request form_request(const std::string& url, const std::string& what,
                                            const net::Pairs& form) const;
    [[nodiscard]] std::string subject_token(const CredentialFile& file) const;
    [[nodiscard]] Token impersonate(const Token& token, const Impersonation& step) const;
    [[nodiscard]] Token issued(const std::string& body, const std::string& source) const;

    net::Http& http_;
    Endpoints endpoints_;
    Deadline& deadline_;
};

}  // namespace iapssh::gce
