#pragma once

#include "iapssh/login/login.hpp"
#include "iapssh/os/lock.hpp"

namespace iapssh::login {

// What the processes that use one key in one project tell each other about its enrolment.
class FirstContact {
public:
    FirstContact(const gcloud::Config& config, const gce::Vm& vm, Deadline& deadline)
        : config_(config), project_(vm.project), deadline_(deadline) {}

    // Enrolments that overlap conflict, so one process writes and the others wait.
    [[nodiscard]] os::Lock take_turn() const { return os::lock(name("turn"), deadline_); }

    void note_write() const { note("written"); }
    // Whether a VM that refuses the key may just not have received it yet. gcloud waits as long.
    [[nodiscard]] bool key_may_be_on_its_way() const { return is_noted("written", Seconds(60)); }

    // For a gcloud that has logged in as the user. Others are then unlikely to write.
    void note_login(const std::string& user) const { note("login " + user); }
    [[nodiscard]] bool has_logged_in(const std::string& user) const { return is_noted("login " + user, Seconds(300)); }

private:
    [[nodiscard]] std::string name(const std::string& what) const;
    void note(const std::string& what) const;
    [[nodiscard]] bool is_noted(const std::string& what, Seconds within) const;

    const gcloud::Config& config_;
    std::string project_;
    Deadline& deadline_;
};

}  // namespace iapssh::login
