#pragma once

#include "iapssh/login/login.hpp"
#include "iapssh/os/lock.hpp"

namespace iapssh::login {

// What the processes that use one key, as one user in one project, have learnt about its enrolment.
// Enrolments that overlap conflict. So while the key may need one, one process asks and the others wait.
class FirstContact {
public:
    FirstContact(const gcloud::Config& config, const openssh::Call& call, const gce::Vm& vm, Deadline& deadline);

    // Waits for the process that is asking. The lock is empty if `in_place` holds before or after that.
    [[nodiscard]] os::Lock take_turn(const std::function<bool()>& in_place) const;
    // For gcloud, which cannot be asked without enrolling: whether its recent answers make a conflict unlikely.
    [[nodiscard]] bool is_settled() const;

    // `key_may_be_new` is for a source that would not have told.
    void note_answer(const Login& login, bool key_may_be_new) const;
    void note_login() const;

    // Whether there have just been so many answers that they may have used up a quota.
    [[nodiscard]] bool is_in_burst() const;
    [[nodiscard]] bool key_has_worked() const;
    // Whether a VM that refuses the key may just not have received it yet.
    [[nodiscard]] bool key_may_be_on_its_way() const;

    struct KeyFlags {
        Words words;                             // gcloud's
        std::optional<std::int64_t> renewed_at;  // when they change
        std::optional<std::int64_t> expires;     // what they say of the key; nothing if only gcloud can read it
        bool by_default = false;                 // nobody asked for that expiry
    };
    // A relative expiry becomes a time that all calls share, or each would write a new entry. A job's key has one by
    // default, if it `may_expire`.
    [[nodiscard]] KeyFlags key_flags(bool may_expire = true) const;

private:
    struct State;

    [[nodiscard]] State read() const;
    State update(const std::function<void(State&)>& change) const;
    [[nodiscard]] std::int64_t now() const { return deadline_.clock().unix_seconds(); }

    const gcloud::Config& config_;
    Deadline& deadline_;
    os::Store store_{"keys"};
    std::string turn_name_;
    std::string name_;
};

}  // namespace iapssh::login
