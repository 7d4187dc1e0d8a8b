#pragma once

#include "iapssh/gce/compute.hpp"
#include "iapssh/gce/metadata_keys.hpp"

// What the metadata of a VM and of its project mean for a login.
namespace iapssh::login {

// Metadata may hold secrets, so only this much of it is kept.
struct Metadata {
    struct Key {
        std::string user;
        std::string digest;    // of its base64 part
        std::int64_t expires;  // 0 if that cannot be read
        bool is_jobs;
    };

    Words switches{};  // each NAME=VALUE
    std::vector<Key> keys{};
    bool has_old_item = false;  // "sshKeys"
    bool windows = false;
};

Metadata summary_of(const Dictionary& items, bool windows = false);

// How a VM lets users in, as its guest agent reads the switches.
struct LoginRules {
    bool os_login = false;
    bool certificates = false;
    bool security_keys = false;
    bool blocks_project_keys = false;
    bool guest_attributes = false;
    std::string misread{};  // NAME=VALUE, of a switch that gcloud reads otherwise
};

LoginRules rules_of(const Metadata& vm, const Metadata& project);

// What one metadata holds for one user.
struct UserKeys {
    bool is_known = false;
    std::int64_t own_expires = 0;  // of gcloud's key; 0 if it is not there
    bool has_lasting = false;      // another one than that, as for the next
    bool has_lasting_of_job = false;
};

// `own_key` is the base64 part of gcloud's.
UserKeys keys_of(const Metadata& metadata, const std::string& user, const std::string& own_key);

// All that bears on giving one user a key for one VM.
struct Standing {
    LoginRules rules{};
    UserKeys on_vm{};
    UserKeys in_project{};  // empty if the VM ignores it
};

Standing standing_of(const Metadata& vm, const Metadata& project, const std::string& user, const std::string& own_key);

// Whether gcloud may give a job's key an expiry that nobody asked for. gcloud writes to the project, and to the VM only
// if that fails.
enum class JobExpiry {
    safe,
    unsafe,      // it would be the user's last key, or gcloud's key lasts already
    safe_on_vm,  // and not in the project. An earlier job's key went to the VM, so this one should too
};

JobExpiry job_expiry(const Standing& standing);

// For a VM with a switch that gcloud misreads.
Error misread_switch(const std::string& assignment);

}  // namespace iapssh::login
