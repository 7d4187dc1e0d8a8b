#pragma once

#include "iapssh/login/login.hpp"
#include "iapssh/os/command.hpp"

// "gcloud compute ssh" enrols the key and then runs the first ssh on its PATH with all that a login needs. Given
// iapssh as that ssh, it hands the Login over and connects to nothing.
namespace iapssh::login {

// The surroundings of one such gcloud.
//
// It also gets a home of its own, of links to everything in the real one but known_hosts. With guest attributes on,
// gcloud rewrites that file without a lock, and has no flag for it. Here it starts empty, and ends up holding the
// keys that the VM has published.
class GcloudShim {
public:
    GcloudShim();

    [[nodiscard]] os::Command apply_to(os::Command command, const gcloud::Config& config) const;
    // "TYPE BASE64" for each.
    [[nodiscard]] Words published_host_keys() const;

private:
    os::Scratch scratch_;
};

// Whether this process is that ssh.
bool is_gcloud_shim();
// What it prints for a call from gcloud. Files that gcloud is about to delete are copied.
std::string hand_over(const openssh::Call& call);
// Whether that includes the login itself, after which gcloud has nothing left to do outside the home of links.
bool has_handed_over(const std::string& printed);
// Completes `requested` from all that it printed.
Login take_over(const std::string& printed, Login requested);

}  // namespace iapssh::login
