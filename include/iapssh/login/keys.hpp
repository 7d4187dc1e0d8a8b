#pragma once

#include "iapssh/base/deadline.hpp"
#include "iapssh/gce/metadata_keys.hpp"
#include "iapssh/login/login.hpp"
#include "iapssh/os/subprocess.hpp"
#include "iapssh/os/system.hpp"

// The user's key pair and known_hosts. They are gcloud's files, and are only ever made or added to.
namespace iapssh::login {

// Whether no person is at a terminal of this process, or of the Ansible `run` that it belongs to.
bool is_in_a_job(const std::optional<os::Process>& run, os::Runner& runner);

// Makes the pair that gcloud would make, once however many processes ask. gcloud's own attempt would read the
// caller's stdin, write to its stdout, and race with the other forks. Returns whether this call made it.
bool ensure_key_pair(const std::string& path, bool ask_passphrase, const std::optional<os::Process>& run,
                     os::Runner& runner, Deadline& deadline);
// Without a user. Its parts are empty if there is none.
gce::NewKey read_public_key(const std::string& path);
// Its base64 part.
inline std::string public_key(const std::string& path) {
    return read_public_key(path).blob;
}
// Whether iapssh made it in a job, whose machine may be gone tomorrow.
inline bool is_job_key(const std::string& path) {
    return gce::is_job_comment(read_public_key(path).comment);
}

// The first of its known_hosts files that has a key for the host; empty if none has.
std::string file_with_host_key(const Login& login);
inline bool knows_host(const Login& login) {
    return !file_with_host_key(login).empty();
}
// Appends keys, each "TYPE BASE64", unless known_hosts has some for that alias.
void learn_host(const Login& login, Words keys, Deadline& deadline);

// gcloud rewrites known_hosts without a lock, and two at once can lose lines. This puts them back as it ends.
class KeptHostKeys {
public:
    KeptHostKeys(const Login& login, Deadline& deadline);
    KeptHostKeys(const KeptHostKeys&) = delete;
    KeptHostKeys& operator=(const KeptHostKeys&) = delete;
    ~KeptHostKeys();

private:
    std::string path_;
    Words lines_;
    Deadline& deadline_;
};

}  // namespace iapssh::login
