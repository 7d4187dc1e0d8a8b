#include "tunnel/gcloud_start.hpp"

namespace iapssh::tunnel {
namespace {

constexpr const char* start_script =
#include "gcloud_start.py.inc"
    ;

bool names_a_program(const Words& python_arguments) {
    bool is_a_value = false;
    for (const auto& word : python_arguments) {
        if (!is_a_value && (!word.starts_with('-') || word.starts_with("-m") || word.starts_with("-c"))) return true;
        is_a_value = word == "-W" || word == "-X";
    }
    return false;
}

}  // namespace

os::Command without_deadlock(os::Command gcloud) {
    Words arguments = split_list(os::env("CLOUDSDK_PYTHON_ARGS"), whitespace);
    if (names_a_program(arguments)) return gcloud;
    // The launcher splits these at spaces. It removes -S if that is unwanted, but would add it last, which is too late.
    append(arguments, {"-S", "-cexec(__import__('posix').environ.get(b'IAPSSH_INTERNAL_PYTHON'))"});
    gcloud.variables["CLOUDSDK_PYTHON_ARGS"] = join(arguments, " ");
    gcloud.variables["IAPSSH_INTERNAL_PYTHON"] = start_script;
    return gcloud;
}

}  // namespace iapssh::tunnel
