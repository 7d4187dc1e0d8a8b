#include "iapssh/gce/tokens.hpp"

#include "base/json.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/base/version.hpp"
#include "iapssh/gce/refusals.hpp"
#include "iapssh/net/signing.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/system.hpp"

namespace iapssh::gce {
namespace {

constexpr std::int64_t assertion_seconds = 3600;

json::Value body_of(const std::string& text) {
    return json::parse(text).value_or(nullptr);
}

std::string assertion_for(const CredentialFile& file, std::int64_t now) {
    boost::json::object header = {{"alg", "RS256"}, {"typ", "JWT"}};
    if (!file.key_id.empty()) header["kid"] = file.key_id;
    const boost::json::object claims = {{"iss", file.account},
                                        {"scope", cloud_scope},
                                        {"aud", google_token_url},
                                        {"iat", now},
                                        {"exp", now + assertion_seconds}};
    auto jwt = net::sign_jwt(boost::json::serialize(header), boost::json::serialize(claims), file.private_key);
    if (!jwt) throw file.error("has a 'private_key' that is not an RSA key in PEM, with its line breaks");
    return std::move(*jwt);
}

// A server may quote what it was sent.
Error turned_down(const CredentialFile& file, const net::Pairs& form, const net::Reply& reply) {
    const json::Value answer = body_of(reply.body);
    std::string why = first_set({json::text(answer, "error"), sformat("HTTP {}", reply.status)});
    if (const auto more = json::text(answer, "error_description"); !more.empty()) why += ": " + more;
    for (const auto& [name, value] : form) {
        if (has_word({"assertion", "client_secret", "refresh_token", "subject_token"}, name)) {
            why = replace_all(why, value, "(hidden)");
        }
    }
    return {sformat("Google turned down the credential file {}: {}", file.name, why.substr(0, 300)),
            file.kind == CredentialFile::Kind::user ? "Run 'gcloud auth application-default login'"
                                                    : "Check that it is still valid, and this machine's clock",
            Fault::no_login};
}

}  // namespace

std::string checked_token(const std::string& text, const std::string& source) {
    if (made_of(text, "-._~+/=")) return text;
    throw Error(source + " does not hold an access token", "Put one there, or run 'gcloud auth login'",
                Fault::no_login);
}

bool is_on_a_vm() {
    return os::product_name().starts_with("Google");
}

std::string metadata_server() {
    if (const auto off = os::env("NO_GCE_CHECK"); parse_bool(off).value_or(!off.empty())) return {};
    return first_set({os::env("GCE_METADATA_HOST"), is_on_a_vm() ? "metadata.google.internal" : ""});
}

net::Reply TokenService::send(net::Request request) const {
    log::debug("asking " + request.to.host + " for credentials");
    request.headers.emplace_back("User-Agent", std::string("iapssh/") + version());
    if (request.to.host.ends_with(".googleapis.com")) {
        request.headers.insert(request.headers.end(), endpoints_.headers.begin(), endpoints_.headers.end());
    }
    net::Reply reply = http_.send(request, deadline_);
    if (reply.status == 429 || reply.status >= 500) {
        throw api_error(reply.status, sformat("{} answered {}", request.to.host, reply.status), "");
    }
    deadline_.restart();
    return reply;
}

net::Request TokenService::form_request(const std::string& url, const std::string& what, const net::Pairs& form) const {
    return {net::endpoint_at(endpoints_.route, url, what),
            {{"Content-Type", "application/x-www-form-urlencoded"}},
            net::encode_pairs(form)};
}

Token TokenService::issued(const std::string& body, const std::string& source) const {
    const json::Value answer = body_of(body);
    const auto seconds = parse_count(json::text(answer, "expires_in")).value_or(seconds_when_untold);
    return {checked_token(json::text(answer, "access_token"), source), deadline_.clock().unix_seconds() + seconds};
}

std::string TokenService::subject_token(const CredentialFile& file) const {
    const CredentialFile::Subject& subject = file.subject;
    std::string source = subject.file;
    std::optional<std::string> text;
    if (subject.url.empty()) {
        text = os::read_file(subject.file);
        if (!text) throw file.error("names " + source + ", which cannot be read");
    } else {
        const net::Endpoint to = net::endpoint_at(endpoints_.route, subject.url, "the 'url' in " + file.name);
        const net::Reply reply = send({to, subject.headers});
        source = "a URL at " + to.host;
        if (reply.status != 200) throw file.error(sformat("names {}, which answered {}", source, reply.status));
        text = reply.body;
    }
    std::string token = trim(subject.field.empty() ? *text : json::text(body_of(*text), subject.field));
    if (token.empty()) throw file.error("names " + source + ", which holds no token where the file says");
    return token;
}

Token TokenService::from_file(const CredentialFile& file) const {
    net::Pairs form = file.form;
    if (file.kind == CredentialFile::Kind::federated) form.emplace_back("subject_token", subject_token(file));
    if (file.kind == CredentialFile::Kind::service_account) {
        form.emplace_back("assertion", assertion_for(file, deadline_.clock().unix_seconds()));
    }
    net::Request request = form_request(file.token_url, "the token URL in " + file.name, form);
    if (!file.client.empty()) request.headers.emplace_back("Authorization", "Basic " + net::base64(file.client));
    const net::Reply reply = send(request);
    if (reply.status != 200) throw turned_down(file, form, reply);
    Token token = issued(reply.body, "the answer of " + request.to.host);
    token.account = file.account;
    if (file.kind == CredentialFile::Kind::federated && !file.impersonations.empty()) {
        token.account = federated_identity;
    }
    for (const auto& step : file.impersonations) token = impersonate(token, step);
    return token;
}

Token TokenService::from_metadata_server(const std::string& host) const {
    const auto read = [&](const std::string& name) {
        const std::string url =
            sformat("http://{}/computeMetadata/v1/instance/service-accounts/default/{}", host, name);
        const net::Reply reply =
            send({net::endpoint_at({}, url, "GCE_METADATA_HOST"), {{"Metadata-Flavor", "Google"}}});
        if (value_of(reply.headers, "metadata-flavor") != "Google") {
            throw Error(host + " is not a metadata server", "Correct GCE_METADATA_HOST", Fault::no_login);
        }
        if (reply.status != 200) {
            throw Error(sformat("the metadata server has no service account for this VM (HTTP {})", reply.status),
                        "Attach one, or set GOOGLE_APPLICATION_CREDENTIALS", Fault::no_login);
        }
        return reply.body;
    };
    Token token = issued(read("token"), "the metadata server's answer");
    token.account = trim(read("email"));
    return token;
}

Token TokenService::impersonate(const Token& token, Words chain) const {
    for (auto& account : chain) account = "projects/-/serviceAccounts/" + net::encode_segment(account);
    const std::string url = endpoints_.base_of("iamcredentials") + "v1/" + chain.back() + ":generateAccessToken";
    chain.pop_back();
    return impersonate(token, Impersonation{url, chain});
}

Token TokenService::impersonate(const Token& token, const Impersonation& step) const {
    boost::json::object body = {{"lifetime", sformat("{}s", step.seconds)}};
    body["scope"].emplace_array().emplace_back(cloud_scope);
    body["delegates"] = boost::json::array(step.delegates.begin(), step.delegates.end());
    const net::Reply reply = send({net::endpoint_at(endpoints_.route, step.url, "the URL for impersonation"),
                                   {{"Authorization", "Bearer " + token.text}, {"Content-Type", "application/json"}},
                                   boost::json::serialize(body)});
    const json::Value answer = body_of(reply.body);
    const std::string message = json::text(json::at(answer, "error"), "message");
    if (reply.status == 403 && contains(message, "getAccessToken")) {
        throw may_not_impersonate(token.account, step.target());
    }
    if (reply.status != 200) throw refusal_in(reply.status, reply.body, token.account);
    const auto untold = deadline_.clock().unix_seconds() + seconds_when_untold;
    return {checked_token(json::text(answer, "accessToken"), "the answer to impersonating " + step.target()),
            parse_time(json::text(answer, "expireTime")).value_or(untold), step.target()};
}

std::string TokenService::owner_of(const std::string& token, const CredentialFile& file) const {
    const auto ask = [&](net::Request request, const char* field) {
        return json::text(body_of(send(std::move(request)).body), field);
    };
    if (file.introspection_url.empty()) {
        return ask(form_request("https://oauth2.googleapis.com/tokeninfo", "", {{"access_token", token}}), "email");
    }
    // Google answers only the client that the token was exchanged with.
    if (file.client.empty()) return {};
    net::Request request =
        form_request(file.introspection_url, "the 'token_info_url'",
                     {{"token", token}, {"token_type_hint", "urn:ietf:params:oauth:token-type:access_token"}});
    request.headers.emplace_back("Authorization", "Basic " + net::base64(file.client));
    return ask(request, "username");
}

}  // namespace iapssh::gce
