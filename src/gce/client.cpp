#include "iapssh/gce/client.hpp"

#include "iapssh/base/log.hpp"
#include "iapssh/base/version.hpp"
#include "iapssh/gce/refusals.hpp"

namespace iapssh::gce {
namespace {

// Leaves out the headers that have no value.
net::Request with_token(net::Request request, const std::string& token) {
    request.headers.emplace_back("User-Agent", std::string("iapssh/") + version());
    request.headers.emplace_back("Authorization", "Bearer " + token);
    std::erase_if(request.headers, [](const auto& header) { return header.second.empty(); });
    return request;
}

bool has_path(const std::string& url) {
    return split_list(url, "/").size() > 2;
}

}  // namespace

// Compute Engine's base includes the version, which gcloud adds to an override that has no path.
std::string Endpoints::base_of(const std::string& api) const {
    std::string base = first_set({value_of(overrides, api), "https://" + api + ".googleapis.com"});
    if (!base.ends_with('/')) base += '/';
    return api == "compute" && !has_path(base) ? base + "compute/v1/" : base;
}

std::string Endpoints::relay_base() const {
    std::string base = first_set({relay, "wss://tunnel.cloudproxy.app"});
    if (base.ends_with('/')) base.pop_back();
    return has_path(base) ? base : base + "/v4";
}

net::Request Endpoints::relay_request(const std::string& verb, const net::Pairs& query,
                                      const std::string& token) const {
    return with_token({net::endpoint(relay_route, relay_base(), verb, query), relay_headers}, token);
}

std::string Client::call(const ApiCall& call, Deadline& deadline) const {
    const Endpoints endpoints = credentials_.endpoints(deadline);
    net::Request request{net::endpoint(endpoints.route, endpoints.base_of(call.api), call.path, call.query),
                         endpoints.headers, call.body, call.method};
    request.headers.emplace_back("X-Goog-User-Project", endpoints.quota_project);
    request.headers.emplace_back("Content-Type", call.body.empty() ? "" : "application/json");
    const std::string token = credentials_.token("", deadline);
    log::debug("asking " + call.api + " for " + call.path);
    has_tried_ = true;
    net::Reply reply = http_.send(with_token(request, token), deadline);
    has_answer_ = true;
    if (reply.status == 401) {
        const auto fresh = credentials_.token(token, deadline);
        if (fresh != token) reply = http_.send(with_token(request, fresh), deadline);
    }
    if (reply.status == 404 && call.may_be_absent) return "null";
    if (reply.status == 200) {
        deadline.restart();
        return std::move(reply.body);
    }
    // A read has no fingerprint that could be stale. Its 412 is an organisation policy's.
    const bool is_forbidden = reply.status == 412 && call.body.empty() && call.method.empty();
    throw refusal_in(is_forbidden ? 403 : reply.status, reply.body, credentials_.principal());
}

}  // namespace iapssh::gce
