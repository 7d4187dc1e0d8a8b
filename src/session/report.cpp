#include "iapssh/session/report.hpp"

#include "base/record.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/base/quoting.hpp"
#include "iapssh/gce/refusals.hpp"
#include "iapssh/login/keys.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/lock.hpp"
#include "iapssh/os/system.hpp"

namespace iapssh::session {
namespace {

using tunnel::Stage;

// The proxy has the same deadline, and can say better what it was waiting for.
constexpr Seconds head_start{2};

bool user_has_askpass() {
    return !os::env("SSH_ASKPASS").empty() &&
           !first_set({os::env("DISPLAY"), os::env("WAYLAND_DISPLAY"), os::env("SSH_ASKPASS_REQUIRE")}).empty();
}

void merge(const std::string& lines, Report& all) {
    for (const auto& line : split_list(lines, "\n")) {
        const Report one = record::decode<Report>(line).value_or(Report{});
        all.stage = std::max(all.stage, one.stage);
        all.prompted = all.prompted || one.prompted;
        if (!all.failure) all.failure = one.failure;
        if (!one.warning.empty()) log::warn(one.warning);
    }
}

std::string last_words(const std::string& err) {
    const Words lines = split_list(err, "\n");
    return lines.empty() ? "it gave no reason" : lines.back().substr(0, 300);
}

Error host_key_failure(const login::Login& login) {
    const std::string file = login::file_with_host_key(login);
    if (file.empty()) {
        return {"its host key is not known, and StrictHostKeyChecking forbids learning it",
                "Enable guest attributes, or connect once with StrictHostKeyChecking=accept-new", Fault::host_key};
    }
    return {"its host key has changed",
            sformat("If you know why, run: ssh-keygen -R {} -f {}", login.host_key_alias, shell_quote(file)),
            Fault::host_key};
}

Error login_failure(const std::string& err, const login::Login& login, const std::string& principal) {
    if (contains(err, "UNPROTECTED PRIVATE KEY")) {
        return {"ssh ignores the key " + between(err, "Load key \"", "\"") + " because others can read it",
                "Run 'chmod 600' on it"};
    }
    if (!err.empty() && !contains(err, "Permission denied") && !contains(err, "Too many authentication failures")) {
        return {"ssh failed at the login: " + last_words(err), "Run 'iapssh doctor HOST'", Fault::key_refused};
    }
    if (login.own_keys) {
        return {"the VM refused the keys that were offered for user " + login.user + ", and none is enrolled for it",
                "Offer one that it knows, in ssh-agent or as a key file, or give a password", Fault::key_refused};
    }
    return {sformat("the VM refused the key for user {} (account {})", login.user, gce::who(principal)),
            "Check the user, the OS Login role and the guest agent with 'iapssh doctor HOST'", Fault::key_refused};
}

}  // namespace

std::optional<ProxyParams> own_params() {
    return record::decode<ProxyParams>(os::env(params_variable));
}

void send_report(const Report& report) {
    if (const auto params = own_params()) os::offer_to(params->pipe, record::encode(report) + "\n");
}

SshResult run_reporting(os::Runner& runner, os::Command command, ProxyParams params, Deadline& deadline,
                        login::Password password) {
    const os::Scratch scratch;
    params.pipe = scratch.folder() + "/reports";
    params.milliseconds_left = std::max<std::int64_t>(deadline.left().count(), 0);
    const os::Descriptor pipe = os::make_fifo(params.pipe);
    if (password == login::Password::askpass) params.askpass = os::env("SSH_ASKPASS");
    command.variables[params_variable] = record::encode(params);
    // sshpass types on the terminal that it has given us.
    const bool on_terminal = password == login::Password::terminal;
    if (!params.askpass.empty() || (!on_terminal && !user_has_askpass())) {
        command.variables["SSH_ASKPASS"] = scratch.folder() + "/" + askpass_name;
        command.variables["SSH_ASKPASS_REQUIRE"] = "force";
        // Before OpenSSH 8.4, only this has it use an askpass.
        if (os::env("DISPLAY").empty()) command.variables["DISPLAY"] = "none";
        os::make_link(os::own_executable(), command.variables["SSH_ASKPASS"]);
    }

    SshResult result;
    const auto poll = [&] {
        const Stage before = result.report.stage;
        merge(os::drain(pipe.get()), result.report);
        // Until the greeting the proxy may be queueing, and keeps the exact time itself.
        if (before == Stage::none) result.report.stage == before ? os::follow_queue(deadline) : deadline.restart();
        if (deadline.left() < -head_start) deadline.check("ssh");
    };
    result.run = runner.run(command, {.timeout = std::nullopt, .keep_terminal = on_terminal, .poll = poll});
    merge(os::drain(pipe.get()), result.report);
    result.gave_password = result.report.prompted && !params.askpass.empty();
    return result;
}

Error failure_of(const SshResult& result, const login::Login& login, const std::string& principal) {
    const auto& [run, report, gave_password] = result;
    for (const auto& line : split_list(run.err, "\n")) log::debug("ssh: " + line);
    // No command has run yet, so a tunnel that was lost may be opened again.
    if (report.failure) {
        return Error(*report.failure).as(report.stage == Stage::none ? report.failure->fault : Fault::network);
    }
    // It is not tried again: that could lock the account.
    if (gave_password) return {"the VM refused the password for user " + login.user, "Check the user and the password"};
    if (report.prompted) {
        return {"the login needs a passphrase or a second factor, and a shared connection cannot ask",
                "Load the key with 'ssh-add', or set reuse = no", Fault::needs_prompt};
    }
    switch (report.stage) {
        case Stage::none:
            return {"ssh failed: " + last_words(run.err), "Check the ssh options of the call"};
        case Stage::greeted:
            return {"the connection ended before the login: " + last_words(run.err),
                    sformat("Check that sshd answers on port {}", login.port), Fault::network};
        case Stage::host_key_offered:
            return host_key_failure(login);
        case Stage::host_key_accepted:
            break;
    }
    return login_failure(run.err, login, principal);
}

}  // namespace iapssh::session
