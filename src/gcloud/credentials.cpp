#include "iapssh/gcloud/credentials.hpp"

#include "base/json.hpp"
#include "base/record.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/store.hpp"

namespace iapssh::gcloud {
namespace {

constexpr std::int64_t spare_seconds = 60;
constexpr std::int64_t lifetime_when_unknown = 300;

struct Token {
    std::string text;
    std::int64_t expires;
    std::string login_stamp;
};

// It goes into an HTTP header.
std::string checked(const std::string& token, const std::string& source) {
    if (!made_of(token, "-._~+/=")) {
        throw Error(source + " does not hold an access token", "Put one there, or run 'gcloud auth login'",
                    Fault::no_login);
    }
    return token;
}

std::optional<std::string> given_token(const Config& config) {
    if (!config.get("auth/impersonate_service_account").empty()) return std::nullopt;
    const std::string variable = "CLOUDSDK_AUTH_ACCESS_TOKEN";
    if (const auto token = os::env(variable); !token.empty()) return checked(trim(token), variable);
    const std::string file = config.get("auth/access_token_file");
    if (file.empty()) return std::nullopt;
    return checked(trim(os::read_file(file).value_or("")), file);
}

Token ask_gcloud(const Program& program, bool force, Deadline& deadline) {
    const Words words = {"config", "config-helper", "--format=json(credential)",
                         force ? "--force-auth-refresh" : "--min-expiry=10m"};
    const auto answer = json::parse(program.query(words, deadline)).value_or(nullptr);
    const auto& credential = json::at(answer, "credential");
    const auto expiry = parse_utc(json::text(credential, "token_expiry"));
    return {checked(json::text(credential, "access_token"), "gcloud's answer"),
            expiry.value_or(deadline.clock().unix_seconds() + lifetime_when_unknown), program.config().login_stamp()};
}

}  // namespace

void Credentials::forget_token() const {
    os::Store("tokens").erase(program_.config().identity());
}

std::string Credentials::token(const std::string& rejected, Deadline& deadline) {
    const Config& config = program_.config();
    if (auto given = given_token(config)) return *given;
    const os::Store store("tokens");
    const std::string name = config.identity();
    std::optional<Token> token;
    const auto usable = [&] {
        token = record::decode<Token>(store.get(name));
        return token && token->login_stamp == config.login_stamp() && token->text != rejected &&
               token->expires > deadline.clock().unix_seconds() + spare_seconds;
    };
    if (!usable()) {
        os::do_once("token-" + name, deadline, usable, [&] {
            token = ask_gcloud(program_, !rejected.empty(), deadline);
            store.try_put(name, record::encode(*token));
        });
    }
    return token->text;
}

}  // namespace iapssh::gcloud
