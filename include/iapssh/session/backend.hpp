#pragma once

#include <atomic>

#include "iapssh/gce/api.hpp"
#include "iapssh/gcloud/credentials.hpp"
#include "iapssh/login/access.hpp"
#include "iapssh/login/project_login.hpp"
#include "iapssh/login/sources.hpp"
#include "iapssh/tunnel/gcloud_listener.hpp"
#include "iapssh/tunnel/tunnel.hpp"

namespace iapssh::session {

enum class Tunnel { gcloud, native };

// gcloud takes no application default credentials, so they count only where it does not make the connection.
bool takes_default_credentials(Tunnel tunnel);

// All else that the setting "tunnel" decides: who asks Compute Engine, the source of a Login, and the tunnel itself.
// Native mode leaves to gcloud, from then on, whatever it does not understand.
class Backend final : public gce::Compute {
public:
    // `log_flags` are for an "iapssh proxy" that ssh starts.
    Backend(Tunnel tunnel, gcloud::Program& gcloud, const gcloud::Credentials& credentials, const gce::Client& client,
            const os::Store& cache, Words log_flags)
        : tunnel_(tunnel),
          gcloud_(gcloud),
          credentials_(credentials),
          client_(client),
          cache_(cache),
          api_(client),
          api_reader_(api_, gcloud.config(), cache),
          gcloud_reader_(gcloud, gcloud.config(), cache),
          log_flags_(std::move(log_flags)) {}

    // Empty when unknown.
    [[nodiscard]] std::string principal() const { return client_.credentials().principal(); }

    [[nodiscard]] const gcloud::Config& config() const { return gcloud_.config(); }
    // "gcloud" or "native", as things stand.
    std::string name() { return is_native() ? "native" : "gcloud"; }
    // Whether gcloud takes part in every login, and so has to be installed and may read guest attributes.
    bool needs_gcloud() { return !is_native(); }

    gce::InstanceList list(const std::string& project, Deadline& deadline) override;
    gce::Instance get(const gce::Vm& vm, Deadline& deadline) override;

    // The two sources of a Login, which only get_login uses.
    // This one only reads: from Google's APIs, or with gcloud's describe commands. `by_api` is for those who read the
    // APIs under either tunnel. Nothing where gcloud's key is wanted and gcloud has to be asked about it.
    std::optional<login::Access> read_access(const openssh::Call& call, const gce::Vm& vm,
                                             const login::Reading& reading, bool by_api, Deadline& deadline);
    // This one enrols gcloud's key where it is missing. Nothing if that is up to gcloud, unless `ask_gcloud`.
    std::optional<login::Login> enrol(const openssh::Call& call, const gce::Vm& vm, login::Scope scope, bool ask_gcloud,
                                      Deadline& deadline);
    // What can stand in for the second under gcloud; nothing under the native tunnel, which has no use for it.
    std::optional<login::ProjectLogin> project_login(const openssh::Call& call, const gce::Vm& vm, Deadline& deadline);

    // As in login::AccessReader.
    login::Standing standing(const gce::Vm& vm, const std::string& user, Deadline& deadline,
                             const std::function<bool(const login::Standing&)>& enough);
    // Those for a gcloud that is to enrol the key.
    Words key_flags(const openssh::Call& call, const gce::Vm& vm, bool dry_run, Deadline& deadline);
    // Forgets what the next Login would be made from.
    void forget_access(const gce::Vm& vm, Deadline& deadline) const { api_reader_.forget(vm, deadline); }

    void carry(tunnel::Stream& stream, Deadline& deadline);
    // What serves all the clients of a local port, where a tunnel for each would be slow to start. Otherwise empty.
    tunnel::Listen listener();
    // What `carry` would run, for a person.
    std::string describe_tunnel(const gce::Vm& vm, int port);
    // This executable's "proxy" subcommand, for the SSH port of one VM.
    Words proxy_command(const gce::Vm& vm, int port, Seconds wait);

private:
    bool is_native();
    void hand_over(const std::string& reason);
    template <typename Native, typename Gcloud>
    auto either(const Native& natively, const Gcloud& with_gcloud) -> decltype(with_gcloud());

    std::atomic<Tunnel> tunnel_;
    gcloud::Program& gcloud_;
    const gcloud::Credentials& credentials_;
    const gce::Client& client_;
    const os::Store& cache_;
    gce::ApiReader api_;
    login::AccessReader api_reader_;
    login::AccessReader gcloud_reader_;  // shares the other's cache
    Words log_flags_;
};

}  // namespace iapssh::session
