#pragma once

#include "iapssh/resolve/target.hpp"

namespace iapssh::resolve {

inline Error ambiguous(const Words& candidates) {
    return {"it could be " + join_some(candidates, 8),
            "Write it, or set its ansible_host, as NAME.ZONE.PROJECT, or give --project and --zone"};
}

// Roles use "project" for other things. Where nothing else states one, only Google shows that it is none.
inline Error naming_the_play(const Error& error, const Target& target) {
    const Stated& project = target.place.project;
    const bool is_about_project = error.fault() == Fault::vm_missing || error.fault() == Fault::api_denied ||
                                  error.fault() == Fault::api_disabled || error.fault() == Fault::gcloud;
    if (!is_about_project || project.origin != target.host.play_project.origin) return error;
    return {project.source() + " says " + project.value + ", where " + error.cause(), state_the_project, error.fault()};
}

}  // namespace iapssh::resolve
