#pragma once

#include "iapssh/resolve/question.hpp"

namespace iapssh::resolve {

// Which VM, and as whom.
struct Target {
    Question question{};  // without templates
    Host host{};          // with the claims of every source
    bool direct = false;  // then nothing below is set
    gce::Vm vm{};
    openssh::LongOptions flags{};  // gcloud's
    openssh::Call call{};          // the question's, with the user, port and keys that won
    std::string guess{};           // a line for the person, unless all was stated
    std::string guess_topic{};     // the same for all hosts that share the guess

    // Where a part came from, for a person.
    [[nodiscard]] std::string origin(Part part) const;
    // Whether the call names a user that nothing else does: neither the inventory, nor ansible.cfg, nor the local
    // account.
    [[nodiscard]] bool has_typed_user() const;
    void announce_guess() const;
};

}  // namespace iapssh::resolve
