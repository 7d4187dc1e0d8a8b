#pragma once

#include "iapssh/gce/vm.hpp"
#include "iapssh/gcloud/config.hpp"
#include "iapssh/openssh/intent.hpp"
#include "iapssh/os/command.hpp"

// gcloud's command lines, as values.
namespace iapssh::gcloud {

// gcloud with these words and the flags that every command takes.
os::Command command(const Config& config, const Words& words);
// Makes a command log in a form that iapssh reads, whatever the user's properties say, and never prompt.
os::Command unattended(os::Command command);

os::Command tunnel_command(const Config& config, const gce::Vm& vm, int port);
// The same for any number of clients, on a port of 127.0.0.1.
os::Command listening_command(const Config& config, const gce::Vm& vm, int port, int local_port);
// A call of ssh or scp as one "gcloud compute ssh" or "gcloud compute scp", with `options` in place of its own.
os::Command session_command(const Config& config, const openssh::Call& call, const gce::Vm& vm, const Words& key_flags,
                            const openssh::Options& options, bool quiet);

}  // namespace iapssh::gcloud
