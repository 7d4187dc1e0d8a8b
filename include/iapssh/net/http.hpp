#pragma once

#include "iapssh/base/deadline.hpp"
#include "iapssh/net/endpoint.hpp"

namespace iapssh::net {

struct Request {
    Endpoint to{};
    Pairs headers{};
    std::string body{};  // with one it is a POST, else a GET
};

struct Reply {
    int status = 0;
    std::string body{};
};

// The seam for HTTP.
class Http {
public:
    virtual ~Http() = default;
    virtual Reply send(const Request& request, const Deadline& deadline);
};

}  // namespace iapssh::net
