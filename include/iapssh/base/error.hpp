#pragma once

#include <exception>
#include <optional>
#include <string>

namespace iapssh {

// What went wrong, for the code that decides whether to retry, to look again or to hand over to gcloud.
// It comes from a status, a close code or bytes on the wire, and never from the wording of a message.
enum class Fault {
    other,
    usage,
    no_login,
    vm_missing,
    vm_stopped,
    vm_starting,
    api_denied,
    api_disabled,  // or beyond the token's scopes. Neither mends itself
    api_busy,
    throttled,  // a quota is used up, and will refill
    tunnel_denied,
    port_unreachable,
    turned_away,  // by an sshd beyond its MaxStartups
    key_refused,
    needs_prompt,
    host_key,
    network,
    timed_out,
    gcloud,       // it failed, and only its wording tells why
    unsupported,  // iapssh's own client or tunnel does not understand something that gcloud may
};

// An error as plain data, which can travel between processes.
struct Failure {
    std::string cause{};
    std::string remedy{};
    Fault fault = Fault::other;
    Fault suspected = Fault::other;  // what the wording suggests. Only for doctor's advice
};

// The one error type. Reads as "SUBJECT: CAUSE. REMEDY."
class Error : public std::exception {
public:
    explicit Error(Failure failure);
    Error(std::string cause, std::string remedy, Fault fault = Fault::other)
        : Error(Failure{std::move(cause), std::move(remedy), fault, fault}) {}

    // The same error about a host or VM. A subject that is already set stays.
    [[nodiscard]] Error about(const std::string& subject) const;
    // The same error, with a question before its remedy.
    [[nodiscard]] Error hinting(const std::string& question) const;
    // The same words, to be treated as another fault.
    [[nodiscard]] Error as(Fault fault) const;

    [[nodiscard]] const char* what() const noexcept override { return message_.c_str(); }
    [[nodiscard]] const Failure& failure() const { return failure_; }
    [[nodiscard]] const std::string& cause() const { return failure_.cause; }
    [[nodiscard]] const std::string& remedy() const { return failure_.remedy; }
    [[nodiscard]] Fault fault() const { return failure_.fault; }

private:
    Failure failure_;
    std::string message_;
    std::optional<std::string> subject_;
};

// An error for a failed system call, worded from errno.
Error errno_error(const std::string& action);

}  // namespace iapssh
