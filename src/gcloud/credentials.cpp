#include "iapssh/gcloud/credentials.hpp"

#include "base/json.hpp"
#include "base/record.hpp"
#include "iapssh/base/ini.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/gcloud/commands.hpp"
#include "iapssh/gcloud/start_script.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/store.hpp"

namespace iapssh::gcloud {
namespace {

using Source = CredentialSource::Kind;

constexpr std::int64_t spare_seconds = 60;
// For a token that gcloud was given. Should it end sooner, a 401 tells.
constexpr std::int64_t usual_seconds = 3600;

// It holds until the next login or change of configuration.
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

std::string given_token(const CredentialSource& source) {
    const std::string text =
        source.kind == Source::token ? os::env(source.origin) : os::read_file(source.path).value_or("");
    return gce::checked_token(trim(text), source.origin);
}

// Each as SECTION/NAME=VALUE.
Words assignments_in(const json::Value& properties) {
    Words assignments;
    for (const auto& section : json::members(properties)) {
        for (const auto& one : json::members(section.value())) {
            assignments.push_back(std::string(section.key()) + "/" + std::string(one.key()) + "=" +
                                  json::text(one.value()));
        }
    }
    return assignments;
}

}  // namespace

struct Credentials::Kept {
    gce::Token token{};
    // What gcloud has told with it, if it was asked.
    Words properties{};
    Words variables{};
};

std::string known_account(const Config& config) {
    if (auto named = config.account(); !named.empty()) return named;
    const auto kept = record::decode<KeptAccount>(token_store().get(config.identity() + ".account"));
    return kept && kept->login_stamp == config.login_stamp() ? kept->name : "";
}

Config Credentials::config_in(const Kept& kept) const {
    if (kept.properties.empty()) return config_;
    return config_.as_told(os::parse_environment(kept.properties), os::parse_environment(kept.variables));
}

std::string Credentials::principal() const {
    const auto kept = record::decode<Kept>(token_store().get(config_.login_stamp())).value_or(Kept{});
    const std::string named = first_set({config_in(kept).principal(), kept.token.account});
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
    const CredentialSource source = effective(deadline).credential_source();
    // The account in gcloud's files is that of its own login, and may be someone else's.
    const std::string stated = first_set({config_.flags().value("account"), os::env(variable_of("core/account"))});
    std::string owner = source.file.external ? stated : "";
    if (owner.empty()) owner = gce::TokenService(http_, endpoints(deadline), deadline).owner_of(current, source.file);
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
    token_store().erase(config_.login_stamp());
}

bool Credentials::asks_gcloud() const {
    return !config_.holds_credentials() || config_.credential_source().kind == Source::gcloud;
}

// One start of gcloud gives its token and its properties. But config-helper fails for a credential file, or keeps it
// as a login. So there the one start is for the properties, and they say how to get the token.
Credentials::Kept Credentials::ask_gcloud(bool force, Deadline& deadline) const {
    const auto ask = [&](const Words& words, Kept& kept) {
        std::string printed = program_.query(words, deadline);
        kept.variables = take_variables(printed);
        const auto answer = json::parse(printed);
        if (!answer) throw Error("gcloud printed something other than JSON", "", Fault::unsupported);
        return *answer;
    };
    Kept kept;
    std::optional<Error> failure;
    try {
        if (config_.credential_source().kind != Source::file) {
            const json::Value answer =
                ask({"config", "config-helper", "--format=json", force ? "--force-auth-refresh" : "--min-expiry=10m"},
                    kept);
            const json::Value& credential = json::at(answer, "credential");
            kept.properties = assignments_in(json::at(json::at(answer, "configuration"), "properties"));
            kept.token = {gce::checked_token(json::text(credential, "access_token"), "gcloud's answer"),
                          parse_time(json::text(credential, "token_expiry"))
                              .value_or(deadline.clock().unix_seconds() + usual_seconds)};
            return kept;
        }
    } catch (const Error& error) {
        if (error.fault() != Fault::gcloud) throw;
        failure = error;  // its wrapper may have named a file
    }
    kept.properties = assignments_in(ask({"config", "list", "--format=json"}, kept));
    const Config told = config_in(kept);
    if (failure && told.credential_source().kind != Source::file) throw Error(*failure);
    kept.token = get_token(told, deadline);
    return kept;
}

gce::Token Credentials::get_token(const Config& config, Deadline& deadline) const {
    const CredentialSource& source = config.credential_source();
    const gce::CredentialFile& file = source.file;
    if (source.kind == Source::none) {
        throw Error("there are no Google credentials here",
                    "Name a credential file in GOOGLE_APPLICATION_CREDENTIALS, or install gcloud and log in",
                    Fault::no_login);
    }
    if (!file.problem.empty()) throw file.error(file.problem);
    if (!file.foreign_kind.empty() && !config.is_installed()) {
        throw Error("the credential file " + file.name + " holds " + file.foreign_kind + ", which only gcloud reads",
                    "Install gcloud, or put a token in CLOUDSDK_AUTH_ACCESS_TOKEN", Fault::no_login);
    }
    const auto by_gcloud = [&] {
        return gce::Token{
            gce::checked_token(trim(program_.query({"auth", "print-access-token"}, deadline)), "gcloud's answer"),
            deadline.clock().unix_seconds() + gce::seconds_when_untold};
    };
    const bool has_own_way = !first_set({config.get("auth/token_host"), config.obstacle()}).empty() ||
                             parse_bool(config.get("auth/service_account_use_self_signed_jwt")).value_or(false);
    if (config.is_installed() && (has_own_way || !file.foreign_kind.empty() || source.kind == Source::gcloud)) {
        return by_gcloud();
    }
    try {
        const gce::TokenService service(http_, config.endpoints(), deadline);
        const gce::Token token = source.kind == Source::file ? service.from_file(file)
                                 : source.kind == Source::metadata_server
                                     ? service.from_metadata_server(gce::metadata_server())
                                     : gce::Token{.text = given_token(source), .account = config.account()};
        const Words chain = split_list(config.get("auth/impersonate_service_account"), ",");
        return chain.empty() ? token : service.impersonate(token, chain);
    } catch (const Error& error) {
        // Where gcloud holds the credentials, its word on them is the last.
        if (config.holds_credentials()) throw;
        log::info("asking gcloud for the token: " + error.cause());
        return by_gcloud();
    }
}

Credentials::Kept Credentials::keep(const std::string& rejected, Deadline& deadline) const {
    std::optional<Kept> kept;
    const auto usable = [&] {
        kept = record::decode<Kept>(token_store().get(config_.login_stamp()));
        return kept && kept->token.text != rejected &&
               kept->token.expires > deadline.clock().unix_seconds() + spare_seconds;
    };
    if (!usable()) {
        os::do_once("token-" + config_.identity(), deadline, usable, [&] {
            kept = asks_gcloud() ? ask_gcloud(!rejected.empty(), deadline) : Kept{get_token(config_, deadline)};
            token_store().try_put(config_.login_stamp(), record::encode(*kept));
        });
    }
    return *kept;
}

Config Credentials::effective(Deadline& deadline) {
    // What shows from outside needs no start of gcloud.
    return asks_gcloud() && config_.obstacle().empty() ? config_in(keep("", deadline)) : config_;
}

std::string Credentials::token(const std::string& rejected, Deadline& deadline) {
    const CredentialSource& source = config_.credential_source();
    const bool is_given = (source.kind == Source::token || source.kind == Source::token_file) &&
                          config_.get("auth/impersonate_service_account").empty();
    return is_given && !asks_gcloud() ? given_token(source) : keep(rejected, deadline).token.text;
}

}  // namespace iapssh::gcloud
