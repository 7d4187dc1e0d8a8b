#pragma once

#include <atomic>

#include "iapssh/gcloud/credentials.hpp"
#include "iapssh/login/access.hpp"
#include "iapssh/tunnel/gcloud_listener.hpp"
#include "iapssh/tunnel/tunnel.hpp"

namespace iapssh::session {

enum class Tunnel { gcloud, native };

// The settings that choose between iapssh and gcloud.
struct Choices {
    Tunnel tunnel = Tunnel::gcloud;
    bool login_by_gcloud = false;
    bool reuse = true;
    Words log_flags{};  // for an "iapssh proxy" that ssh starts
};

// The three seams.
struct Machine {
    Clock& clock;
    os::Runner& runner;
    net::Http& http;
};

// All the ways to Google of one identity, which gcloud's flags choose. It leaves to gcloud whatever iapssh's own client
// or tunnel does not understand, and it alone looks at the setting "tunnel".
class Backend final : public gce::Compute {
    const gcloud::Config config_;

public:
    Backend(const openssh::LongOptions& flags, Choices choices, const os::Store& cache, Machine machine);
    Backend(const Backend&) = delete;
    Backend& operator=(const Backend&) = delete;

    [[nodiscard]] const gcloud::Config& config() const { return config_; }
    // Empty when unknown.
    [[nodiscard]] std::string principal() const { return credentials.principal(); }
    // The tunnel as things stand: "gcloud" or "native".
    std::string name() { return is_native() ? "native" : "gcloud"; }
    // Whether each call is one exec'd "gcloud compute ssh". gcloud then reads the VMs too.
    bool execs_gcloud() { return !choices_.reuse && !is_native(); }

    // Does `work`, which uses iapssh's own client, and gives nothing. Or gives the reason why that is for gcloud to do:
    // a setting, a set-up that the client does not understand, or no way to Google.
    std::optional<std::string> with_own_client(const std::function<void()>& work, Deadline& deadline);
    // Such a reason that shows without asking anyone; empty if there is none.
    [[nodiscard]] std::string known_obstacle() const;
    // The same, with what gcloud tells of its properties.
    std::string obstacle(Deadline& deadline);

    gce::InstanceList list(const std::string& project, Deadline& deadline) override;
    gce::Instance get(const gce::Vm& vm, Deadline& deadline) override;

    void carry(tunnel::Stream& stream, Deadline& deadline);
    // What serves all the clients of a local port, where a tunnel for each would be slow to start. Otherwise empty.
    tunnel::Listen listener();
    // What `carry` would run, for a person.
    std::string describe_tunnel(const gce::Vm& vm, int port);
    // This executable's "proxy" subcommand, for the SSH port of one VM.
    Words proxy_command(const gce::Vm& vm, int port, Seconds wait);

    Clock& clock;
    os::Runner& runner;
    gcloud::Program gcloud{config_, runner};
    gcloud::Credentials credentials;
    const gce::Client client;
    const login::AccessReader reader;

private:
    bool is_native();
    // Says so once, unless it is the usual thing. Throws if gcloud is not there.
    void hand_over(const std::string& reason);
    [[nodiscard]] std::string note_name(const char* what) const { return what + config_.login_stamp(); }

    const Choices choices_;
    const os::Store& cache_;
    std::atomic<bool> is_native_;
    std::atomic<bool> has_warned_ = false;
};

}  // namespace iapssh::session
