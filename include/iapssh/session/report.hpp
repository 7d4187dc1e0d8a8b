#pragma once

#include "iapssh/base/deadline.hpp"
#include "iapssh/login/own_keys.hpp"
#include "iapssh/os/subprocess.hpp"
#include "iapssh/tunnel/handshake.hpp"

// How an iapssh that runs ssh learns why it failed. ssh exits 255 for every reason, but its ProxyCommand and its
// askpass are iapssh too, and they report what they see through a named pipe.
namespace iapssh::session {

struct Report {
    tunnel::Stage stage = tunnel::Stage::none;
    std::optional<Failure> failure{};  // the tunnel's
    bool prompted = false;
    std::string warning{};
};

// What those two are told, through the environment. A proxy that has one tries once, and leaves the rest to its
// starter.
struct ProxyParams {
    std::string pipe{};
    std::int64_t milliseconds_left = 0;
    std::string socket{};  // of the master that the tunnel is for, if it is
    std::int64_t silence_seconds = 0;
    std::int64_t persist_seconds = 0;
    std::string askpass{};  // the caller's, which has the password
};

inline constexpr const char* params_variable = "IAPSSH_INTERNAL_PROXY";
inline constexpr const char* askpass_name = "iapssh-askpass";

std::optional<ProxyParams> own_params();
// Does nothing without params, or once the starter has gone.
void send_report(const Report& report);

struct SshResult {
    os::RunResult run;
    Report report;  // all that were sent, as one
    bool gave_password = false;
};

// Runs ssh, or "iapssh proxy" itself, with params.
SshResult run_reporting(os::Runner& runner, os::Command command, ProxyParams params, Deadline& deadline,
                        login::Password password = login::Password::none);

// Why ssh did not log in. What it printed only adds words.
Error failure_of(const SshResult& result, const login::Login& login, const std::string& principal);

}  // namespace iapssh::session
