#pragma once

#include "iapssh/gce/retry.hpp"
#include "iapssh/login/first_contact.hpp"
#include "iapssh/session/connect_options.hpp"
#include "iapssh/session/master.hpp"

// The steps of get_login.
namespace iapssh::session {

// One call's way to a VM, with one kind of keys.
struct Attempt {
    Backend& backend;
    os::Runner& runner;
    const MasterRequest& request;
    const ConnectOptions& options;
    login::Keys keys;
    Deadline& deadline;
    login::FirstContact contact{backend.config(), request.call, request.vm, deadline};
    login::Remembered remembered{backend.config(), request.call, request.vm};

    [[nodiscard]] bool enrols() const { return keys == login::Keys::enrolled; }
    [[nodiscard]] bool is_dry_run() const { return options.plan != nullptr; }
    [[nodiscard]] bool key_on_its_way() const { return enrols() && contact.key_may_be_on_its_way(); }
    [[nodiscard]] gce::Evidence evidence() const {
        return {[this] { return backend.get(request.vm, deadline); }, [this] { return key_on_its_way(); }};
    }
};

// By reads alone. Nothing where gcloud has to be asked.
std::optional<login::Access> read_login(const Attempt& attempt);
// From Google, with the key enrolled if need be. Nothing if that is left to an exec'd gcloud, unless `for_ssh`.
std::optional<login::Login> fresh_login(const Attempt& attempt, bool for_ssh);

// The Login of a master, which is started unless another process does. Nothing if the VM itself has turned down the
// keys that were to be tried first.
std::optional<login::Login> open_master(const Attempt& attempt);
// One try, with a Login that takes no enrolment. Nothing if there is none.
std::optional<login::Login> open_master_ahead(const Attempt& attempt);

}  // namespace iapssh::session
