#pragma once

#include "iapssh/base/deadline.hpp"
#include "iapssh/net/endpoint.hpp"

namespace iapssh::net {

struct Request {
    Endpoint to{};
    Pairs headers{};
    std::string body{};
    std::string method{};  // by default POST with a body, and GET without
};

struct Reply {
    int status = 0;
    std::string body{};
    Dictionary headers{};  // by their names in lower case
};

// The seam for HTTP.
class Http {
public:
    virtual ~Http() = default;
    virtual Reply send(const Request& request, const Deadline& deadline);
};

}  // namespace iapssh::net
