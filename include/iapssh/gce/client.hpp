#pragma once

#include <atomic>

#include "iapssh/net/http.hpp"

namespace iapssh::gce {

// Where Google is, and what every request tells it.
struct Endpoints {
    net::Route route{};
    net::Pairs headers{};
    Dictionary overrides{};  // base URLs by API
    std::string quota_project{};
    std::string relay{};  // an override too
    net::Route relay_route{};
    net::Pairs relay_headers{};

    [[nodiscard]] std::string base_of(const std::string& api) const;
    [[nodiscard]] std::string relay_base() const;
    [[nodiscard]] net::Request relay_request(const std::string& verb, const net::Pairs& query,
                                             const std::string& token) const;
};

// Whom Google sees, and the way there.
class Credentials {
public:
    virtual ~Credentials() = default;
    // As far as it is known without asking anyone; else empty.
    [[nodiscard]] virtual std::string principal() const = 0;
    // The same, after asking Google if need be. Throws if Google does not tell.
    virtual std::string account(Deadline& deadline) = 0;
    // `rejected` is a token that Google has just turned down; it comes back only when there is no other.
    virtual std::string token(const std::string& rejected, Deadline& deadline) = 0;
    // Throws Fault::unsupported if gcloud would do something to a request that iapssh does not.
    virtual Endpoints endpoints(Deadline& deadline) = 0;
};

struct ApiCall {
    std::string api;
    std::string path;  // encoded
    net::Pairs query{};
    std::string body{};
    bool may_be_absent = false;  // a 404 gives "null"
    std::string method{};        // as in net::Request
};

// Requests to Google that carry the caller's credentials.
class Client {
public:
    Client(net::Http& http, Credentials& credentials) : http_(http), credentials_(credentials) {}

    [[nodiscard]] Credentials& credentials() const { return credentials_; }

    // The body of a successful answer. Refreshes the token once on a 401.
    std::string call(const ApiCall& call, Deadline& deadline) const;
    [[nodiscard]] bool has_answer() const { return has_answer_; }
    // Whether it has tried to reach Google, and has never had an answer. Then it has written nothing.
    [[nodiscard]] bool is_cut_off() const { return has_tried_ && !has_answer_; }

private:
    net::Http& http_;
    Credentials& credentials_;
    mutable std::atomic<bool> has_tried_ = false;
    mutable std::atomic<bool> has_answer_ = false;
};

}  // namespace iapssh::gce
