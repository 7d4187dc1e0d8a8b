#include "iapssh/gcloud/credentials.hpp"

#include "base/json.hpp"
#include "base/record.hpp"
#include "iapssh/base/ini.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/gcloud/commands.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/store.hpp"

namespace iapssh::gcloud {
namespace {

using Source = CredentialSource::Kind;

constexpr std::int64_t spare_seconds = 60;

// Both hold until the next login or change of configuration.
struct KeptToken {
    std::string text;
    std::int64_t expires;
    std::string login_stamp;
};

struct KeptAccount {
    std::string name;
    std::string login_stamp;
};

os::Store token_store() {
    return os::Store("tokens");
}

void keep_account(const Config& config, const std::string& name) {
    token_store().try_put(config.identity() + ".account", record::encode(KeptAccount{name, config.login_stamp()}));
}

}  // namespace

std::string known_account(const Config& config) {
    if (auto named = config.account(); !named.empty()) return named;
    const auto kept = record::decode<KeptAccount>(token_store().get(config.identity() + ".account"));
    return kept && kept->login_stamp == config.login_stamp() ? kept->name : "";
}

std::string Credentials::principal() const {
    auto named = config_.principal();
    return named.empty() ? known_account(config_) : named;
}

// gcloud learns it as it logs in, with a client that is its own. So it logs in, in a folder that is thrown away.
std::string Credentials::ask_gcloud_for_name(Deadline& deadline) const {
    std::string name;
    const auto is_known = [&] { return !(name = known_account(config_)).empty(); };
    os::do_once("account-" + config_.identity(), deadline, is_known, [&] {
        const os::Scratch scratch;
        os::Command login =
            unattended({{config_.program(), "auth", "login", "--cred-file=" + config_.credential_source().path}});
        for (const char* property : {"core/custom_ca_certs_file", "core/disable_usage_reporting", "proxy/type",
                                     "proxy/address", "proxy/port", "proxy/username", "proxy/password"}) {
            if (const auto value = config_.get(property); !value.empty()) {
                login.variables[variable_of(property)] = value;
            }
        }
        login.variables.merge(os::Environment{{"CLOUDSDK_CONFIG", scratch.folder()},
                                              {"CLOUDSDK_ACTIVE_CONFIG_NAME", "default"},
                                              {"CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE", ""},
                                              {"CLOUDSDK_CORE_CHECK_GCE_METADATA", "false"},
                                              {"CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK", "true"}});
        const std::string path = scratch.folder() + "/configurations/config_default";
        os::make_folders(os::parent_folder(path));
        os::write_atomically(path, "");
        program_.run(login, deadline);
        name = parse_ini(os::read_file(path).value_or(""), path, false).get("core", "account").value_or("");
        keep_account(config_, name);
    });
    return name;
}

void Credentials::learn_federated_name(Deadline& deadline) const {
    const bool is_missing = config_.credential_source().file.external && principal().empty() &&
                            os::env(variable_of("core/account")).empty() && config_.flags().value("account").empty();
    try {
        if (is_missing && config_.is_installed()) ask_gcloud_for_name(deadline);
    } catch (const Error& error) {
        log::info("gcloud does not tell the federated identity's name: " + error.cause());
    }
}

std::string Credentials::account(Deadline& deadline) {
    const std::string current = token("", deadline);  // its issuer may tell
    if (auto known = principal(); !known.empty()) return known;
    const CredentialSource& source = config_.credential_source();
    // The account in gcloud's files is that of its own login, and may be someone else's.
    const std::string stated = first_set({config_.flags().value("account"), os::env(variable_of("core/account"))});
    std::string owner = source.file.external ? stated : "";
    if (owner.empty()) owner = gce::TokenService(http_, config_.endpoints(), deadline).owner_of(current, source.file);
    if (owner.empty()) learn_federated_name(deadline);
    owner = first_set({owner, stated, known_account(config_)});
    if (owner.empty()) {
        throw Error("Google does not tell whose credentials are in " + source.origin + ", and OS Login needs the name",
                    source.file.external
                        ? "Set CLOUDSDK_CORE_ACCOUNT to its principal://iam.googleapis.com/... name, or install gcloud"
                        : "Give the token the scope userinfo.email, or set CLOUDSDK_CORE_ACCOUNT",
                    Fault::no_login);
    }
    keep_account(config_, owner);
    return owner;
}

void Credentials::forget_token() const {
    token_store().erase(config_.identity());
}

std::optional<std::string> Credentials::given_token() const {
    const CredentialSource& source = config_.credential_source();
    if (source.kind != Source::token && source.kind != Source::token_file) return std::nullopt;
    const std::string text =
        source.kind == Source::token ? os::env(source.origin) : os::read_file(source.path).value_or("");
    return gce::checked_token(trim(text), source.origin);
}

gce::Token Credentials::ask_gcloud(bool force, Deadline& deadline) const {
    const auto untold = deadline.clock().unix_seconds() + gce::seconds_when_untold;
    // config-helper insists on an account, and a credential file comes without one.
    if (config_.credential_source().kind == Source::file) {
        const std::string printed = program_.query({"auth", "print-access-token"}, deadline);
        return {gce::checked_token(trim(printed), "gcloud's answer"), untold};
    }
    const Words words = {"config", "config-helper", "--format=json(credential,configuration.properties.core.account)",
                         force ? "--force-auth-refresh" : "--min-expiry=10m"};
    const auto is_whole = [](const std::string& printed) { return json::parse(printed).has_value(); };
    const auto answer = json::parse(program_.query(words, deadline, is_whole)).value_or(nullptr);
    const auto& credential = json::at(answer, "credential");
    return {gce::checked_token(json::text(credential, "access_token"), "gcloud's answer"),
            parse_time(json::text(credential, "token_expiry")).value_or(untold),
            json::text(json::at(json::at(json::at(answer, "configuration"), "properties"), "core"), "account")};
}

gce::Token Credentials::fetch(bool force, Deadline& deadline) const {
    const CredentialSource& source = config_.credential_source();
    const gce::CredentialFile& file = source.file;
    if (source.kind == Source::none) {
        throw Error("there are no Google credentials here",
                    "Name a credential file in GOOGLE_APPLICATION_CREDENTIALS, or install gcloud and log in",
                    Fault::no_login);
    }
    if (!file.problem.empty()) throw file.error(file.problem);
    if (!file.foreign_kind.empty() && !config_.is_installed()) {
        throw Error("the credential file " + file.name + " holds " + file.foreign_kind + ", which only gcloud reads",
                    "Install gcloud, or put a token in CLOUDSDK_AUTH_ACCESS_TOKEN", Fault::no_login);
    }
    const gce::Endpoints endpoints = config_.endpoints();
    if (source.kind == Source::gcloud || !file.foreign_kind.empty() || !endpoints.obstacle.empty()) {
        return ask_gcloud(force, deadline);
    }

    const gce::TokenService service(http_, endpoints, deadline);
    const gce::Token token = source.kind == Source::file ? service.from_file(file)
                             : source.kind == Source::metadata_server
                                 ? service.from_metadata_server(gce::metadata_server())
                                 : gce::Token{.text = *given_token(), .account = config_.account()};
    const Words chain = split_list(config_.get("auth/impersonate_service_account"), ",");
    return chain.empty() ? token : service.impersonate(token, chain);
}

std::string Credentials::token(const std::string& rejected, Deadline& deadline) {
    if (config_.get("auth/impersonate_service_account").empty()) {
        if (auto given = given_token()) return *given;
    }
    const std::string name = config_.identity();
    std::optional<KeptToken> token;
    const auto usable = [&] {
        token = record::decode<KeptToken>(token_store().get(name));
        return token && token->login_stamp == config_.login_stamp() && token->text != rejected &&
               token->expires > deadline.clock().unix_seconds() + spare_seconds;
    };
    if (!usable()) {
        os::do_once("token-" + name, deadline, usable, [&] {
            const gce::Token fresh = fetch(!rejected.empty(), deadline);
            if (config_.principal().empty() && !fresh.account.empty()) keep_account(config_, fresh.account);
            token = {fresh.text, fresh.expires, config_.login_stamp()};
            token_store().try_put(name, record::encode(*token));
        });
    }
    return token->text;
}

}  // namespace iapssh::gcloud
