#pragma once

#include <functional>

#include "iapssh/gce/client.hpp"
#include "iapssh/gce/compute.hpp"
#include "iapssh/gce/metadata_keys.hpp"

// All that iapssh itself writes to Google. An enrolment starts from a fresh read, writes nothing if the key is there
// and holds beyond `needed_until`, and is checked afterwards.
namespace iapssh::gce {

struct Enrolment {
    bool written;
    std::int64_t expires;
    Words users{};         // of the OS Login profile
    bool is_last = false;  // it expires, and its user has no key in that metadata that does not
};

// A VM without a name stands for its project. Throws Fault::api_denied if Google does not let the caller write there.
Enrolment enrol_in_metadata(const Client& client, const Vm& holder, const NewKey& key, std::int64_t needed_until,
                            Deadline& deadline);
Enrolment enrol_in_os_login(const Client& client, const Vm& vm, const NewKey& key, std::int64_t needed_until,
                            Deadline& deadline);

// Removes the lines that `choose` picks from each fresh read of the keys.
using ChooseLines = std::function<KeyLines(const KeyLines& lines)>;
void remove_from_metadata(const Client& client, const Vm& holder, const ChooseLines& choose, Deadline& deadline);
// Throws unless a read shows that they are gone.
void remove_from_os_login(const Client& client, const std::string& project, const Words& fingerprints,
                          Deadline& deadline);

// The entry of the profile that gives this key longest, with `never` for no expiry. Its time is 0 if there is none.
LoginProfile::Key key_in(const LoginProfile& profile, const std::string& blob);

// An OS Login certificate for one VM. Has OS Login make the caller's POSIX account if there is none.
std::string sign_key(const Client& client, const Instance& instance, const NewKey& key, Deadline& deadline);

}  // namespace iapssh::gce
