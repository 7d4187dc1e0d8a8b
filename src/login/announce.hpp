#pragma once

#include "iapssh/gce/vm.hpp"
#include "iapssh/gcloud/config.hpp"

// What a person is told of a write, whoever made it.
namespace iapssh::login {

enum class Place { project, instance, profile };

void announce_enrolment(const gcloud::Config& config, const std::string& user, const gce::Vm& vm, Place place,
                        std::int64_t expires);
void warn_of_last_key(const std::string& user, const std::string& project);

}  // namespace iapssh::login
