#include "iapssh/net/endpoint.hpp"

#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/pchars.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "iapssh/base/error.hpp"

namespace iapssh::net {
namespace {

namespace urls = boost::urls;

std::string either_case(const Dictionary& variables, const std::string& name) {
    return first_set({value_of(variables, name), value_of(variables, upper(name))});
}

std::string proxy_url(const Dictionary& variables, bool tls) {
    return first_set({either_case(variables, tls ? "https_proxy" : "http_proxy"), either_case(variables, "all_proxy")});
}

bool is_exempt(const Endpoint& to) {
    for (std::string entry : split_list(lower(either_case(to.route.variables, "no_proxy")), ", ")) {
        if (entry == "*") return true;
        entry.erase(0, entry.find_first_not_of("*."));
        for (const auto& name : {lower(to.host), lower(to.host) + ":" + to.port}) {
            if (name == entry || name.ends_with("." + entry)) return true;
        }
    }
    return false;
}

// The message names the setting and not the URL, which may hold a password.
urls::url_view parse_url(const std::string& text, const std::string& what) {
    const auto url = urls::parse_uri(text);
    if (!url || url->encoded_host().empty()) throw Error(what + " is not a URL", "Correct it", Fault::usage);
    return *url;
}

std::optional<Proxy> proxy_from_variables(const Endpoint& to) {
    std::string text = proxy_url(to.route.variables, to.tls);
    if (text.empty() || is_exempt(to)) return std::nullopt;
    if (!contains(text, "://")) text = "http://" + text;
    const auto url = parse_url(text, "the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY");
    return Proxy{url.host_address(), url.has_port() ? std::string(url.port()) : "80",
                 url.has_userinfo() ? url.user() + ":" + url.password() : ""};
}

}  // namespace

std::string encode_segment(std::string_view text) {
    return urls::encode(std::string(text), urls::pchars);
}

std::string encode_pairs(const Pairs& pairs) {
    Words parts;
    for (const auto& [name, value] : pairs) parts.push_back(name + "=" + urls::encode(value, urls::unreserved_chars));
    return join(parts, "&");
}

Endpoint endpoint_at(const Route& route, const std::string& url, const std::string& what) {
    const auto parsed = parse_url(url, what);
    Endpoint result{.tls = parsed.scheme() == "https" || parsed.scheme() == "wss",
                    .host = parsed.host_address(),
                    .target = first_set({std::string(parsed.encoded_path()), "/"}),
                    .route = route};
    if (parsed.has_query()) result.target += "?" + std::string(parsed.encoded_query());
    result.port = parsed.has_port() ? std::string(parsed.port()) : result.tls ? "443" : "80";
    if (!route.proxy) result.route.proxy = proxy_from_variables(result);
    return result;
}

Endpoint endpoint(const Route& route, const std::string& base, const std::string& path, const Pairs& query) {
    Endpoint result = endpoint_at(route, base.substr(0, base.find('?')), "'" + base + "'");
    if (!result.target.ends_with('/')) result.target += '/';
    result.target += path + (query.empty() ? "" : "?" + encode_pairs(query));
    return result;
}

std::string unusable_proxy_scheme(const Dictionary& variables) {
    const std::string proxy = proxy_url(variables, true);
    return contains(proxy, "://") && !proxy.starts_with("http://") ? proxy.substr(0, proxy.find(':')) : "";
}

}  // namespace iapssh::net
