#pragma once

#include "iapssh/gce/compute.hpp"
#include "iapssh/gce/metadata_keys.hpp"

// What the metadata of a VM and of its project mean for a login.
namespace iapssh::login {

// Metadata may hold secrets, so only this much of it is kept.
struct Metadata {
    struct Key {
        std::string user;
        std::string digest;  // of its base64 part
        std::int64_t expires;
    };

    Words switches{};  // each NAME=VALUE
    std::vector<Key> keys{};
    bool has_old_item = false;  // "sshKeys"
    bool windows = false;
};

Metadata summary_of(const Dictionary& items, bool windows = false);
// Whether a VM ignores its project's keys.
bool blocks_project_keys(const Metadata& vm);

// How a VM lets one user in, as its guest agent reads the metadata.
struct Standing {
    bool os_login = false;
    bool certificates = false;  // OS Login signs the key for each VM, and does not keep it
    bool security_keys = false;
    bool guest_attributes = false;
    bool blocks_project_keys = false;
    bool has_key_on_vm = false;       // of any kind
    bool has_key_in_project = false;  // that the VM reads
    std::int64_t enrolled_until = 0;  // gcloud's key; 0 if it is not there
};

// `own_key` is the base64 part of gcloud's. Under OS Login, the profile has to tell whether it is enrolled.
Standing standing_of(const Metadata& vm, const Metadata& project, const std::string& user, const std::string& own_key);

// What a caller has, and may do.
struct Caller {
    bool never_enrols = false;
    bool has_own_keys = false;  // or a password, which the VM has not refused yet
    bool may_make_user = false;
};

enum class Step { use_gclouds_key, use_own_keys, sign, write_to_profile, write_to_project, write_to_vm, refuse };

// The one decision about a login. A key that ends before `needed_until` does not count.
Step decide(const Standing& standing, const Caller& caller, std::int64_t needed_until);

}  // namespace iapssh::login
