#include "iapssh/gce/client.hpp"

#include "iapssh/base/log.hpp"
#include "iapssh/base/version.hpp"
#include "iapssh/gce/refusals.hpp"

namespace iapssh::gce {

// Compute Engine's override includes the version; the others' do not.
std::string Endpoints::base_of(const std::string& api) const {
    return first_set(
        {value_of(overrides, api), "https://" + api + ".googleapis.com/" + (api == "compute" ? "compute/v1/" : "")});
}

net::Request Client::request(const std::string& base, const ApiCall& call, const std::string& token) const {
    net::Request made{net::endpoint(endpoints_.route, base, call.path, call.query),
                      {{"User-Agent", std::string("iapssh/") + version()}, {"Authorization", "Bearer " + token}},
                      call.body,
                      call.method};
    const auto add = [&](const char* name, const std::string& value) {
        if (!value.empty()) made.headers.emplace_back(name, printable(value));
    };
    add("X-Goog-Request-Reason", endpoints_.request_reason);
    add("X-Goog-User-Project", call.api.empty() ? "" : endpoints_.quota_project);
    add("Content-Type", call.body.empty() ? "" : "application/json");
    return made;
}

std::string Client::call(const ApiCall& call, Deadline& deadline) const {
    // doctor and ssh-config come here under both tunnels. Another universe's token must not go to googleapis.com.
    if (!endpoints_.obstacle.empty()) {
        throw Error("iapssh cannot read Google's APIs itself with " + endpoints_.obstacle,
                    "Use 'iapssh HOST', which leaves it to gcloud", Fault::unsupported);
    }
    log::debug("asking " + call.api + " for " + call.path);
    const std::string base = endpoints_.base_of(call.api);
    std::string token;
    const auto with_token = [&] {
        token = credentials_.token("", deadline);
        return request(base, call, token);
    };
    net::Reply reply = http_.send_when_made(request(base, call, "").to, with_token, deadline);
    if (reply.status == 401) {
        const auto fresh = credentials_.token(token, deadline);
        if (fresh != token) reply = http_.send(request(base, call, fresh), deadline);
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

std::string Client::relay_base() const {
    std::string base = first_set({endpoints_.relay, "wss://tunnel.cloudproxy.app"});
    if (base.ends_with('/')) base.pop_back();
    return split(base, '/').size() > 3 ? base : base + "/v4";
}

net::Request Client::relay_request(const std::string& verb, const net::Pairs& query, const std::string& token) const {
    return request(relay_base(), {"", verb, query}, token);
}

}  // namespace iapssh::gce
