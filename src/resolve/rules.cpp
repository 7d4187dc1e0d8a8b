#include "iapssh/resolve/rules.hpp"

#include "iapssh/base/error.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/resolve/patterns.hpp"

namespace iapssh::resolve {

bool Rules::is_direct(const Host& host) const {
    return host.claims.is_direct() || matches(direct, host.name);
}

Claims claims_of_settings(const ansible::Config& config, const std::string& project) {
    Claims claims;
    claims.state(Part::project, Source::own_setting, project, "project");

    // As in google.cloud.iap, the environment beats its section of ansible.cfg.
    const auto in_section = [&](const char* key, const char* variable) {
        return config.ini.get("gcloud", key) ? config.get(variable, "gcloud", key).value_or("") : "";
    };
    const auto place = [&](Part part, const char* key, const char* variable, bool (*is_valid)(std::string_view)) {
        const std::string value = in_section(key, variable);
        if (!value.empty() && !is_valid(value)) {
            throw Error(sformat("{} under [gcloud] in {} cannot be '{}'", key, config.path, value), "Correct it",
                        Fault::usage);
        }
        claims.state(part, Source::gcloud_section, value, key);
    };
    place(Part::project, "project", "CLOUDSDK_CORE_PROJECT", gce::is_project);
    place(Part::zone, "zone", "CLOUDSDK_COMPUTE_ZONE", gce::is_zone);
    const auto flag = [&](const char* name, const std::string& value) {
        claims.state(Part::identity, Source::gcloud_section, value, name);
    };
    flag("gcloud-executable", in_section("executable", ""));
    flag("configuration", in_section("configuration", "CLOUDSDK_ACTIVE_CONFIG_NAME"));
    flag("account", in_section("account", "CLOUDSDK_CORE_ACCOUNT"));
    flag("access-token-file", in_section("access_token_file", "CLOUDSDK_AUTH_ACCESS_TOKEN_FILE"));
    flag("known-hosts-file", first_set({in_section("known_hosts_file", ""),
                                        config.get("", "ssh_connection", "known_hosts_file").value_or("")}));
    claims.state(Part::extra_key, Source::gcloud_section, in_section("private_key_file", ""), "private_key_file");

    const auto ansibles = [&](Part part, const std::string& key) {
        claims.state(part, Source::ansible_setting, config.get("ANSIBLE_" + upper(key), "defaults", key).value_or(""),
                     key);
    };
    ansibles(Part::user, "remote_user");
    ansibles(Part::port, "remote_port");
    ansibles(Part::key, "private_key_file");
    return claims;
}

}  // namespace iapssh::resolve
