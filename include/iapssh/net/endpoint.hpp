#pragma once

#include "iapssh/base/text.hpp"

namespace iapssh::net {

struct Proxy {
    std::string host;
    std::string port;
    std::string credentials;  // user:password, or empty
};

// How this machine gets out.
struct Route {
    std::optional<Proxy> proxy{};  // nothing leaves it to the variables
    std::string ca_file{};         // empty for the system's authorities
    Dictionary variables{};        // HTTPS_PROXY and its like
};

// One URL, and the way to it.
struct Endpoint {
    bool tls = true;
    std::string host{};
    std::string port{};
    std::string target{};  // path and query
    Route route{};
};

using Pairs = std::vector<std::pair<std::string, std::string>>;

// One part of a path, in which even a slash is text.
std::string encode_segment(std::string_view text);
// A query, or the body of a form.
std::string encode_pairs(const Pairs& pairs);

// A whole URL. An error calls it `what`, since it may hold a secret.
Endpoint endpoint_at(const Route& route, const std::string& url, const std::string& what);
// `path`, which is encoded already, is appended to the path of `base`.
Endpoint endpoint(const Route& route, const std::string& base, const std::string& path, const Pairs& query);
// The scheme of the variables' proxy for HTTPS if it is one that cannot be used; otherwise empty.
std::string unusable_proxy_scheme(const Dictionary& variables);

}  // namespace iapssh::net
