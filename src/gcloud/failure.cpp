#include "iapssh/gcloud/failure.hpp"

#include <algorithm>

#include "base/json.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/gce/refusals.hpp"

namespace iapssh::gcloud {
namespace {

bool has_any(const std::string& text, std::initializer_list<std::string_view> parts) {
    return std::any_of(parts.begin(), parts.end(), [&](std::string_view part) { return contains(text, part); });
}

std::optional<std::string> first_error(const std::string& log) {
    for (const auto& line : split_list(log, "\n")) {
        const auto record = json::parse(line).value_or(nullptr);
        if (json::text(record, "verbosity") != "ERROR") continue;
        return first_set({json::text(record, "message"), json::text(json::at(record, "error"), "details")});
    }
    return std::nullopt;
}

// On one line, and without the command's name. What fails before gcloud has set its log up is plain text.
std::string complaint_in(const std::string& log) {
    const Words lines = split_list(log, "\n");
    const auto plain = log.find("ERROR: ");
    std::string text = first_error(log).value_or(plain != std::string::npos ? log.substr(plain + 7)
                                                 : lines.empty()            ? "it gave no reason"
                                                                            : lines.back());
    text = text.substr(0, text.find("Traceback"));
    if (text.starts_with("(")) text.erase(0, text.find(')') + 1);
    return join(split_list(text, whitespace), " ").substr(0, 600);
}

// The HTTP status that gcloud seems to have been given; 0 if none.
int status_behind(const std::string& text) {
    if (has_any(text, {"invalid authentication credentials", "UNAUTHENTICATED", "invalid_grant", "Reauthentication",
                       "Handshake status 401"})) {
        return 401;
    }
    if (contains(text, "was not found") && contains(text, "/instances/")) return 404;
    if (has_any(text, {"fingerprint", "ABORTED", "HTTPError 409", "concurrent"})) return 409;
    if (has_any(text, {"Quota exceeded", "Rate Limit", "RESOURCE_EXHAUSTED"})) return 429;
    if (has_any(text, {"ConnectionError", "ProxyError", "UNAVAILABLE"})) return 503;
    return has_any(text, {"authentication scopes", "it is disabled", "' permission for", "PERMISSION_DENIED",
                          "does not have access"})
               ? 403
               : 0;
}

Error reword(const std::string& text, const Config& config, const gce::Vm& vm, int port) {
    const std::string account = config.account();
    if (has_any(text, {"do not currently have an active account", "does not have any valid credentials"})) {
        const std::string hint = hint_at_default_credentials(config);
        return {"gcloud is not logged in" + (account.empty() ? "" : " as " + account),
                "Run 'gcloud auth login'" + (hint.empty() ? "" : ". " + hint), Fault::no_login};
    }
    if (has_any(text, {"Failed to impersonate", "Unable to acquire impersonated"})) {
        const bool is_federated =
            config.credential_source().file.external && config.get("auth/impersonate_service_account").empty();
        return gce::may_not_impersonate(is_federated ? gce::federated_identity : account, config.principal());
    }
    if (contains(text, "disableGuestAttributesAccess")) {
        return {"an organisation policy denies access to guest attributes, and gcloud stops at that",
                "Remove enable-guest-attributes from the metadata, or set tunnel = native", Fault::api_denied};
    }
    const auto close_code = parse_count(between(text, "Error while connecting [", ":")).value_or(0);
    if (auto refusal = gce::tunnel_refusal(static_cast<int>(close_code), vm, port, config.principal())) return *refusal;
    if (const int status = status_behind(text)) return gce::api_error(status, text, config.principal());
    if (contains(text, "rror while connecting")) {
        return {"gcloud cannot reach IAP: " + text, "Check the network and the proxy settings", Fault::network};
    }
    return {"gcloud failed: " + text, "Run 'iapssh doctor HOST'"};
}

}  // namespace

bool reports_error(const std::string& log) {
    return first_error(log).has_value();
}

Error explain(const std::string& log, const Config& config, const gce::Vm& vm, int port) {
    for (const auto& line : split_list(log, "\n")) log::debug("gcloud: " + line);
    return reword(complaint_in(log), config, vm, port).as(Fault::gcloud);
}

}  // namespace iapssh::gcloud
