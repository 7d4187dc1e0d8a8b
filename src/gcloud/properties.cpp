#include "iapssh/gcloud/properties.hpp"

#include "iapssh/gcloud/flags.hpp"

namespace iapssh::gcloud {
namespace {

// The sections that bear on calls, and what is understood in each. NAME=VALUE is understood with that value alone.
const Dictionary& understood() {
    static const Dictionary table = {
        {"api_client_overrides", ""},
        {"auth",
         "access_token access_token_file authority_selector credential_file_override impersonate_service_account "
         // These only bear on how gcloud gets a token.
         "auth_host client_id client_secret disable_code_verifier enable_sts_revoke_workforce_token git_helper_use_adc "
         "login_config_file mtls_token_host reauth_use_google_auth service_account_disable_id_token_refresh "
         "service_account_use_self_signed_jwt token_host token_introspection_endpoint"},
        {"billing", "quota_project"},
        {"compute",
         "allow_partial_error disable_batch_request force_batch_request gce_metadata_check_timeout_sec "
         "gce_metadata_read_timeout_sec iap_tunnel_use_new_websocket image_family_scope region "
         "use_new_list_usable_subnets_api zone"},
        {"context_aware", "auto_discovery_file_path certificate_config_file_path use_ecp_http_proxy use_mtls_for_grpc"},
        {"core",
         "account custom_ca_certs_file project project_number request_reason universe_domain=googleapis.com "
         // These only bear on gcloud's output, logs and patience.
         "check_gce_metadata color_theme console_log_format credentialed_hosted_repo_domains default_format "
         "default_regional_backend_service disable_collection_path_deprecation_warning disable_color "
         "disable_command_lazy_loading disable_file_logging disable_prompts disable_usage_reporting display_hints "
         "enable_feature_flags enable_gri format http_timeout interactive_ux_style log_http log_http_redact_token "
         "log_http_show_request_body log_http_streaming_body max_log_days parse_error_details "
         "pass_credentials_to_gsutil print_completion_tracebacks print_handled_tracebacks print_unhandled_tracebacks "
         "resource_completion_style should_prompt_to_enable_api show_structured_logs use_legacy_flattened_format "
         "user_output_enabled verbosity"},
        {"proxy", "address password port rdns type=http username"},
        {"regional", "endpoint_mode=global"},
        {"resource_policy", "org_restriction_header"},
        {"transport", ""}};
    return table;
}

// Those of other products and of gcloud's own upkeep. The overrides of the APIs that iapssh calls are all honoured.
constexpr std::string_view other_sections =
    "access_context_manager accessibility ai ai_platform api_endpoint_overrides app artifacts batch builds code colab "
    "component_manager composer config_delivery container container_attached container_aws container_azure "
    "container_bare_metal container_vmware dataflow datafusion datapipelines dataplex dataproc declarative deploy "
    "deployment_manager devshell diagnostics edge_container emulator eventarc experimental filestore functions "
    "gcloudignore gkebackup gkehub grpc healthcare infra-manager interactive kuberun lifesciences looker lustre "
    "media_asset memcache metastore metrics ml_engine mps netapp notebooks privateca pubsub recaptcha redis run scc "
    "secrets servicehealth softwaredeliverytrust spanner ssh storage survey test transcoder transfer vector_search "
    "vmware web3 workflows "
    "workstations";

}  // namespace

std::string unknown_property(const Dictionary& properties) {
    for (const auto& [property, value] : properties) {
        const std::string section = property.substr(0, property.find('/'));
        const std::string name = after_last(property, '/');
        const Words known = split(value_of(understood(), section), ' ');
        const bool is_off = value.empty() || !parse_bool(value).value_or(true);
        if (is_off || has_word(known, name) || has_word(known, name + "=" + lower(value))) continue;
        if (section == "api_client_overrides" && name != "compute" && name != "oslogin") continue;
        if (!has_word(split(other_sections, ' '), section)) return property;
    }
    return {};
}

Dictionary properties_in(const Dictionary& variables) {
    Dictionary properties;
    for (const auto& entry : understood()) {
        const std::string start = variable_of(entry.first + "/");
        for (auto at = variables.lower_bound(start); at != variables.end() && at->first.starts_with(start); ++at) {
            properties[entry.first + "/" + lower(at->first.substr(start.size()))] = at->second;
        }
    }
    return properties;
}

}  // namespace iapssh::gcloud
