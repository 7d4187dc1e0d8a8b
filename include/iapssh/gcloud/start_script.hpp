#pragma once

#include "iapssh/os/command.hpp"

// start_script.py, which gcloud's launcher runs before gcloud. It keeps the tunnel from a deadlock, speeds its uploads
// up, and tells which proxy and authorities gcloud's wrapper has set. A gcloud that starts otherwise runs as it is.
namespace iapssh::gcloud {

os::Command with_start_script(os::Command gcloud);
// Takes the script's line off what "gcloud config" or "gcloud version" has printed. Gives its variables as NAME=VALUE,
// and none if the script has not run.
Words take_variables(std::string& printed);

}  // namespace iapssh::gcloud
