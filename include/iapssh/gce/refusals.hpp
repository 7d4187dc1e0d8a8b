#pragma once

#include "iapssh/gce/compute.hpp"

// One wording for each way in which Google says no. `principal` may be empty.
namespace iapssh::gce {

inline constexpr const char* iap_range = "35.235.240.0/20";
inline constexpr const char* iap_range_ipv6 = "2600:2d00:1:7::/64";
inline constexpr const char* be_patient = "A new grant can take minutes to work: raise 'wait' to sit it out";

// Stands for one from another identity provider, whose name is not known.
inline constexpr const char* federated_identity = "the federated identity";

// The principal for a message.
std::string who(const std::string& principal);

Error login_expired(const std::string& principal);
Error may_not_impersonate(const std::string& principal, const std::string& target);
Error missing_vm();
// `reasons` are the codes that Google gives beside its message, in lower case.
Error api_error(int status, const std::string& message, const std::string& principal, const Words& reasons = {});
// The same from the body of Google's answer.
Error refusal_in(int status, const std::string& body, const std::string& principal);
// Nothing for a close code other than the three with which the relay turns a tunnel down.
std::optional<Error> tunnel_refusal(int close_code, const Vm& vm, int port, const std::string& principal);
// Throws unless the VM is running.
void require_running(const Instance& instance);

}  // namespace iapssh::gce
