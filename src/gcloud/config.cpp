#include "iapssh/gcloud/config.hpp"

#include "iapssh/base/error.hpp"
#include "iapssh/base/ini.hpp"
#include "iapssh/gce/tokens.hpp"
#include "iapssh/gce/vm.hpp"
#include "iapssh/gcloud/properties.hpp"
#include "iapssh/os/command.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/store.hpp"

namespace iapssh::gcloud {
namespace {

// Those that say how to get out, in either case.
Dictionary network_variables(Dictionary variables) {
    const Words names = {"ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"};
    std::erase_if(variables, [&](const auto& entry) { return !has_word(names, upper(entry.first)); });
    return variables;
}

std::string full_path(const std::string& path) {
    return os::absolute_path(path.starts_with("~/") ? os::home_folder() + path.substr(1) : path, os::current_folder());
}

// For a home that cannot be written, as in many containers.
std::string in_state_folder(const std::string& path) {
    return os::Store("ssh").path(after_last(path, '/'));
}

std::optional<std::string> find_gcloud(const std::string& given) {
    if (!contains(given, "/")) return os::find_program(first_set({given, "gcloud"}));
    return os::exists(full_path(given)) ? std::optional(full_path(given)) : std::nullopt;
}

}  // namespace

Config::Config(Flags flags, bool holds_credentials)
    : flags_(std::move(flags)),
      program_(find_gcloud(flags_.value("gcloud-executable"))),
      holds_credentials_(holds_credentials) {
    folder_ = os::absolute_path(first_set({os::env("CLOUDSDK_CONFIG"), os::home_folder() + "/.config/gcloud"}),
                                os::current_folder());
    name_ = first_set({flags_.value("configuration"), os::env("CLOUDSDK_ACTIVE_CONFIG_NAME"),
                       trim(os::read_file(folder_ + "/active_config").value_or("")), "default"});
    Words files = {folder_ + "/configurations/config_" + name_};
    if (program_) files.push_back(os::parent_folder(os::parent_folder(os::real_path(*program_))) + "/properties");
    for (const auto& file : files) {
        const std::string text = os::read_file(file).value_or("");
        text_ += text;
        // For gcloud, unlike Ansible, a CR alone ends a line too.
        const std::string lines = replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
        for (const auto& entry : parse_ini(lines, file, false).entries) {
            properties_.emplace(entry.section + "/" + entry.key, entry.value);
        }
    }
    source_ = find_credential_source(*this, holds_credentials);
    if (source_.kind == CredentialSource::Kind::file && !source_.path.empty() &&
        get("auth/credential_file_override").empty()) {
        flags_.add({"credential-file-override", source_.path});
    }
    if (const auto key = key_file(); flags_.value("ssh-key-file").empty() && !os::exists(key) && !os::can_write(key)) {
        flags_.add({"ssh-key-file", in_state_folder(key)});
    }
}

Config Config::as_told(Dictionary properties, const Dictionary& variables) const {
    Config told = *this;
    told.properties_ = std::move(properties);
    // Where the start script has not run, gcloud's variables are taken to be ours.
    told.variables_ = network_variables(variables.empty() ? variables_ : variables);
    told.source_ = find_credential_source(told, false);
    return told;
}

std::string Config::program() const {
    if (program_) return *program_;
    if (const auto given = flags_.value("gcloud-executable"); !given.empty()) {
        throw Error("there is no gcloud at " + given, "Correct ansible_gcloud_executable, or [gcloud] executable");
    }
    throw Error("gcloud is not on PATH",
                "Install the Google Cloud CLI (https://cloud.google.com/sdk/docs/install), or set tunnel = native and "
                "GOOGLE_APPLICATION_CREDENTIALS");
}

std::string Config::get(const std::string& property) const {
    for (const auto& rule : flag_rules()) {
        if (rule.property == property && !flags_.value(rule.name).empty()) return flags_.value(rule.name);
    }
    // A variable that is set but empty switches the property off.
    const auto variable = variables_.find(variable_of(property));
    return variable != variables_.end() ? variable->second : value_of(properties_, property);
}

std::string Config::account() const {
    return source_.kind == CredentialSource::Kind::file ? source_.file.principal() : get("core/account");
}

std::string Config::principal() const {
    return first_set({trim(after_last(get("auth/impersonate_service_account"), ',')), account()});
}

bool Config::is_federated() const {
    return get("auth/impersonate_service_account").empty() && (source_.file.external || contains(account(), "://"));
}

std::string Config::identity() const {
    Words parts = {folder_, name_, os::env("CLOUDSDK_AUTH_ACCESS_TOKEN"), flags_.value("iap-tunnel-url-override")};
    for (const char* property : {"core/account", "auth/impersonate_service_account", "core/universe_domain",
                                 "api_endpoint_overrides/compute"}) {
        parts.push_back(get(property));
    }
    if (source_.kind == CredentialSource::Kind::metadata_server) parts.push_back(gce::metadata_server());
    for (const char* property : {"auth/access_token_file", "auth/credential_file_override"}) {
        const std::string path = get(property);
        parts.push_back(path.empty() ? "" : os::read_file(path).value_or(path));
    }
    return digest(parts);
}

std::string Config::login_stamp() const {
    Words parts = flags_.words({Reach::all});
    append(parts, {identity(), text_, os::file_stamp(folder_ + "/credentials.db"),
                   holds_credentials_ ? "own" : "gcloud's", program_ ? os::file_identity(*program_) : ""});
    for (const auto& some : {properties_in(variables_), network_variables(variables_)}) {
        for (const auto& [name, value] : some) append(parts, {name, value});
    }
    return digest(parts);
}

std::string Config::key_file() const {
    return full_path(first_set({flags_.value("ssh-key-file"), "~/.ssh/google_compute_engine"}));
}

Words Config::known_hosts_files() const {
    const auto path = full_path(first_set({flags_.value("known-hosts-file"), "~/.ssh/google_compute_known_hosts"}));
    return os::can_write(path) ? Words{path} : Words{in_state_folder(path), path};
}

std::string Config::obstacle() const {
    if (auto flag = flags_.beyond_native({Reach::all, Reach::login}); !flag.empty()) return "the flag " + flag;
    Dictionary properties = properties_in(variables_);
    properties.insert(properties_.begin(), properties_.end());
    if (auto property = unknown_property(properties); !property.empty()) return "gcloud's property " + property;
    if (get("billing/quota_project").ends_with("_WITH_FALLBACK")) return "gcloud's property billing/quota_project";
    if (const auto& other = source_.file.universe; !other.empty() && other != "googleapis.com") {
        return "the universe " + other;
    }
    const std::string scheme = get("proxy/address").empty() ? net::unusable_proxy_scheme(variables_) : "";
    return scheme.empty() ? "" : "a proxy of type " + scheme;
}

gce::Endpoints Config::endpoints() const {
    if (const auto found = obstacle(); !found.empty()) {
        throw Error("iapssh's own client does not support " + found, "Use 'iapssh HOST', which leaves it to gcloud",
                    Fault::unsupported);
    }
    net::Route route{.ca_file = get("core/custom_ca_certs_file"), .variables = network_variables(variables_)};
    if (const auto address = get("proxy/address"); !address.empty()) {
        const std::string user = get("proxy/username");
        route.proxy = {address, get("proxy/port"), user.empty() ? "" : user + ":" + get("proxy/password")};
    }
    gce::Endpoints endpoints{.route = route, .relay = flags_.value("iap-tunnel-url-override"), .relay_route = route};
    // These reach gcloud's API calls and not its tunnel, and neither once it has a proxy among its properties.
    if (!route.proxy) {
        endpoints.route.ca_file = first_set(
            {value_of(variables_, "REQUESTS_CA_BUNDLE"), value_of(variables_, "CURL_CA_BUNDLE"), route.ca_file});
    }
    const auto add = [&](const char* header, const char* property) {
        if (const auto value = get(property); !value.empty()) endpoints.headers.emplace_back(header, printable(value));
    };
    add("X-Goog-Request-Reason", "core/request_reason");
    endpoints.relay_headers = endpoints.headers;
    add("X-Goog-Allowed-Resources", "resource_policy/org_restriction_header");
    add("X-Goog-Iam-Authority-Selector", "auth/authority_selector");
    for (const std::string api : {"compute", "oslogin", "iap", "iam", "iamcredentials", "cloudresourcemanager"}) {
        endpoints.overrides[api] = get("api_endpoint_overrides/" + api);
    }
    std::string payer = first_set({get("billing/quota_project"), holds_credentials_ ? source_.file.quota_project : ""});
    // As in gcloud, a service account goes on using its own project's quota.
    if (payer == "CURRENT_PROJECT" && !principal().ends_with(".gserviceaccount.com")) {
        payer = first_set({flags_.value("project"), get("core/project")});
    }
    // gcloud's other values for this property are in upper case too, and name no project.
    if (gce::is_project(payer)) endpoints.quota_project = payer;
    return endpoints;
}

}  // namespace iapssh::gcloud
