#pragma once

#include "iapssh/gcloud/program.hpp"
#include "iapssh/login/access.hpp"
#include "iapssh/os/lock.hpp"

namespace iapssh::login {

// Saves "gcloud compute ssh" for most VMs of a fleet. One call leads: it asks gcloud about its own VM. One list then
// tells the others whether their VM logs in as that one does, and its id.
class ProjectLogin {
public:
    ProjectLogin(const gcloud::Program& gcloud, const AccessReader& reader, const os::Store& cache,
                 const openssh::Call& call, const gce::Vm& vm, Deadline& deadline);

    // Waits for a call that is leading. Nothing if gcloud has to be asked; this call then leads if it may, and must.
    std::optional<Login> infer(bool may_lead);
    // Tells the others what gcloud has said, if this call is leading.
    void share(const Login& login);
    // For when gcloud had to write a key after all. Each VM is then to be asked about.
    void give_up() const;

private:
    struct Model;
    [[nodiscard]] std::optional<Model> model() const;
    Dictionary read_ids();
    // Empty unless the VM has nothing of its own that bears on a login.
    std::string id_of(const gce::Vm& vm);

    const gcloud::Program& gcloud_;
    const AccessReader& reader_;
    const os::Store& cache_;
    const gce::Vm& vm_;
    Deadline& deadline_;
    std::string name_;
    std::optional<Dictionary> ids_;
    os::Lock lead_;
};

}  // namespace iapssh::login
