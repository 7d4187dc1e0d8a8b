#pragma once

#include "iapssh/gce/client.hpp"
#include "iapssh/gce/metadata_keys.hpp"
#include "iapssh/gce/vm.hpp"

// Where the user's key and the keys of jobs are enrolled, and taking them out again. Other keys are never touched.
namespace iapssh::login {

// A project's metadata, a VM's, or the caller's OS Login profile.
struct KeyPlace {
    enum class Kind { project, vm, profile };

    Kind kind;
    gce::Vm vm;             // for the first two; a project has no name
    std::string account{};  // for the third
    gce::KeyLines lines{};  // everybody's. In a profile, the text is the key's fingerprint
    Words profile_users{};
    bool reads_project = false;  // a VM that takes its project's keys too
    Words covered{};             // the users who are to keep a lasting key there

    [[nodiscard]] std::string label() const;
};

// Fills in its lines.
void read_keys(const gce::Client& client, KeyPlace& place, Deadline& deadline);

// `own_key` is the base64 part of the user's.
bool is_ours(const gce::KeyLine& line, const std::string& own_key);

// `what` is a user, for the user's own key, or the fingerprint of any of ours. Empty, it means the old keys of jobs.
gce::KeyLines keys_to_remove(const KeyPlace& place, const std::string& what, const std::string& own_key,
                             std::int64_t now);

// Fills in what a VM is `covered` for, once `going` has left its project.
void cover(KeyPlace& vm, const KeyPlace& project, const gce::KeyLines& going);

// How many keys that have not expired would still log in as the user.
std::size_t count_other_keys(const KeyPlace& place, const std::string& user, const gce::KeyLines& going,
                             std::int64_t now);

// The users whom that would leave without a lasting key in this metadata, and not covered.
Words users_left_without_key(const KeyPlace& place, const gce::KeyLines& going);

// Removes those of `approved` that are still to be removed, and stops if that would now cost another user its last.
void remove_keys(const gce::Client& client, const KeyPlace& place, const gce::KeyLines& approved, Deadline& deadline);

}  // namespace iapssh::login
