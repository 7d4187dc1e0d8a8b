#pragma once

#include <cstdint>
#include <limits>

#include "iapssh/base/text.hpp"

// The lines of the metadata item "ssh-keys". Times are in seconds since 1970.
//
// When a user's last key there expires or is removed, the guest agent deletes that user's whole authorized_keys, with
// the keys that Google never added. So nothing here leaves a user without a lasting key unless it was asked to.
namespace iapssh::gce {

inline constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();

inline constexpr std::size_t largest_value = std::size_t{256} << 10;

// The comment of a key that was made for a job, then. It is one word: IAP Desktop passes over a line with more.
std::string job_comment(std::int64_t now);
bool is_job_comment(const std::string& comment);

// A public key that is to be enrolled.
struct NewKey {
    std::string user;
    std::string type;
    std::string blob;
    std::string comment{};
    std::int64_t expires = never;
    bool expires_by_default = false;  // so it does only where that can remove nothing else

    // Whether an entry that holds until then makes a write needless.
    [[nodiscard]] bool is_served_by(std::int64_t holds_until, std::int64_t needed_until) const {
        return holds_until > needed_until || holds_until >= expires;
    }
    // As in a .pub file.
    [[nodiscard]] std::string text() const { return trim(type + " " + blob + " " + comment); }
};

struct KeyLine {
    std::string text{};  // byte for byte
    std::string user{};  // empty for a line that the guest agent takes for no key
    std::string blob{};
    std::int64_t expires = never;
    bool is_jobs = false;
    std::int64_t made = 0;  // of a job's key that does not expire; 0 if it does not say

    [[nodiscard]] bool lasts() const { return !user.empty() && expires == never; }
    // A job's that has expired, or that never will and is older than any job.
    [[nodiscard]] bool is_old(std::int64_t now) const;
};
using KeyLines = std::vector<KeyLine>;

// Whether the base64 text is a whole public key of that type.
bool is_public_key(const std::string& type, const std::string& blob);
// As "ssh-keygen -l" prints it.
std::string fingerprint_of(const std::string& blob);

KeyLines parse_key_lines(const std::string& lines);
// Those of "ssh-keys" and of the old item "sshKeys", which the agent merges.
KeyLines keys_in(const Dictionary& metadata);

bool has_line(const KeyLines& lines, const KeyLine& line);
// Whether the user has a key that never expires.
bool has_lasting_key(const KeyLines& lines, const std::string& user);

// Until when the lines give this key to this user; 0 if they do not.
std::int64_t metadata_key_expiry(const std::string& lines, const std::string& user, const std::string& blob);

// The lines with the key at the end. Others' stay byte for byte. The expired lines of this key and of jobs go, and a
// job's key replaces the old keys of that user's jobs. Only to make room do the expired lines of others go too.
std::string with_key(const std::string& lines, NewKey key, std::int64_t now);

// The old keys of jobs that can go. A user who has no other lasting key keeps the newest, unless it is `covered` by one
// elsewhere.
KeyLines old_job_keys(const KeyLines& lines, std::int64_t now, const Words& covered = {});

}  // namespace iapssh::gce
