#pragma once

#include "iapssh/gce/compute.hpp"
#include "iapssh/gcloud/config.hpp"
#include "iapssh/os/lock.hpp"
#include "iapssh/os/subprocess.hpp"

namespace iapssh::gcloud {

inline constexpr int bad_usage = 2;  // gcloud's exit status

// To be held while a gcloud starts. Each takes a core for a second, and too many at once lock its sqlite files.
os::Lock wait_for_start_slot(Deadline& deadline);

// Runs gcloud. It exits 1 for most reasons, so what has to be known about a failure is found out by asking it more.
class Program final : public gce::Compute {
public:
    Program(const Config& config, os::Runner& runner) : config_(config), runner_(runner) {}

    [[nodiscard]] const Config& config() const { return config_; }

    // Throws unless it succeeds.
    os::RunResult run(const os::Command& command, Deadline& deadline) const;
    // The stdout of a command that only reads. Tells a login that does not work from other failures.
    std::string query(const Words& words, Deadline& deadline) const;

    gce::InstanceList list(const std::string& project, Deadline& deadline) override;
    gce::Instance get(const gce::Vm& vm, Deadline& deadline) override;

private:
    bool has_login(Deadline& deadline) const;
    std::vector<gce::Instance> read_instances(Words words, Deadline& deadline, bool in_part = false) const;

    const Config& config_;
    os::Runner& runner_;
};

}  // namespace iapssh::gcloud
