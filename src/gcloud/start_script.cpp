#include "iapssh/gcloud/start_script.hpp"

#include "base/json.hpp"

namespace iapssh::gcloud {
namespace {

constexpr const char* script =
#include "start_script.py.inc"
    ;

}  // namespace

os::Command with_start_script(os::Command gcloud) {
    // The launcher splits these at spaces. It removes -S if that is unwanted, but would add it last, which is too late.
    // Some wrappers pass on only the variables that start with CLOUDSDK_.
    gcloud.variables["CLOUDSDK_PYTHON_ARGS"] =
        trim("-S -cexec(__import__('posix').environ.get(b'CLOUDSDK_IAPSSH_START')) " + os::env("CLOUDSDK_PYTHON_ARGS"));
    gcloud.variables["CLOUDSDK_IAPSSH_START"] = script;
    return gcloud;
}

Words take_variables(std::string& printed) {
    const std::string line = printed.substr(0, printed.find('\n'));
    if (!line.starts_with("[\"iapssh=")) return {};
    printed.erase(0, line.size() + 1);
    const json::Value list = json::parse(line).value_or(nullptr);
    Words variables;
    for (const auto& item : json::items(list)) variables.push_back(json::text(item));
    return variables;
}

}  // namespace iapssh::gcloud
