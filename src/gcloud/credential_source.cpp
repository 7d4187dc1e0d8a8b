#include "iapssh/gcloud/credential_source.hpp"

#include "iapssh/gce/tokens.hpp"
#include "iapssh/gcloud/config.hpp"
#include "iapssh/os/environment.hpp"
#include "iapssh/os/files.hpp"

namespace iapssh::gcloud {
namespace {

using SourceKind = CredentialSource::Kind;

constexpr const char* default_variable = "GOOGLE_APPLICATION_CREDENTIALS";

CredentialSource from_file(const std::string& text, const std::string& origin) {
    const bool is_path = gce::can_be_a_path(text);
    const std::string path = is_path ? os::absolute_path(text, os::current_folder()) : "";
    gce::CredentialFile file = gce::read_credential_file(is_path ? path : text, origin);
    return {SourceKind::file, file.name, path, std::move(file)};
}

std::optional<CredentialSource> default_credentials(const Config& config) {
    if (const auto named = os::env(default_variable); !named.empty()) return from_file(named, default_variable);
    const std::string usual = config.folder() + "/application_default_credentials.json";
    return os::exists(usual) ? std::optional(from_file(usual, "application default credentials")) : std::nullopt;
}

// On a VM, gcloud is logged in as the VM's service account, and no file says so. It notes in "gce" that it is on one.
bool has_login(const Config& config) {
    // A job sets that variable to name the account of its credential file, and has never logged in.
    const bool is_only_a_name = !os::env(variable_of("core/account")).empty() && !gce::is_on_a_vm() &&
                                (!config.is_installed() || !os::exists(config.folder() + "/credentials.db"));
    if (!config.get("core/account").empty() && !is_only_a_name) return true;
    return config.is_installed() && parse_bool(config.get("core/check_gce_metadata")).value_or(true) &&
           (gce::is_on_a_vm() || os::read_file(config.folder() + "/gce") == "True");
}

}  // namespace

CredentialSource find_credential_source(const Config& config, bool defaults) {
    if (!os::env("CLOUDSDK_AUTH_ACCESS_TOKEN").empty()) return {SourceKind::token, "CLOUDSDK_AUTH_ACCESS_TOKEN"};
    if (const auto path = config.get("auth/access_token_file"); !path.empty()) {
        return {SourceKind::token_file, path, path};
    }
    if (const auto path = config.get("auth/credential_file_override"); !path.empty()) {
        return from_file(path, "auth/credential_file_override");
    }
    if (!defaults || has_login(config)) return {};
    if (auto found = default_credentials(config)) return std::move(*found);
    if (!gce::metadata_server().empty()) return {SourceKind::metadata_server, "the metadata server"};
    return config.is_installed() ? CredentialSource{} : CredentialSource{SourceKind::none, "nothing"};
}

std::string hint_at_default_credentials(const Config& config) {
    const auto found =
        config.credential_source().kind == SourceKind::gcloud ? default_credentials(config) : std::nullopt;
    if (!found) return {};
    return "gcloud does not read the credential file " + found->origin +
           ": name it in CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE" +
           (config.get("core/account").empty() ? ", or set tunnel = native" : "");
}

}  // namespace iapssh::gcloud
