#include "iapssh/gcloud/program.hpp"

#include <algorithm>
#include <thread>

#include "gce/resources.hpp"
#include "iapssh/gce/refusals.hpp"
#include "iapssh/gcloud/commands.hpp"
#include "iapssh/gcloud/failure.hpp"
#include "iapssh/gcloud/start_script.hpp"

namespace iapssh::gcloud {
namespace {

constexpr const char* partial_variable = "CLOUDSDK_COMPUTE_ALLOW_PARTIAL_ERROR";

os::Command reading(const Config& config, const Words& words) {
    os::Command result = unattended(command(config, words));
    // gcloud copies what it prints into its log file, and that can be a token.
    result.variables["CLOUDSDK_CORE_DISABLE_FILE_LOGGING"] = "true";
    // Otherwise a list that is denied, or that lacks a zone, is printed with status 0.
    result.variables[partial_variable] = "false";
    return result;
}

os::RunResult run_in_turn(os::Runner& runner, const os::Command& command, Deadline& deadline) {
    const os::Lock slot = wait_for_start_slot(deadline);
    return runner.run(with_start_script(command), {.timeout = std::nullopt, .poll = [&] { deadline.check("gcloud"); }});
}

json::Value parse_output(const std::string& printed) {
    auto answer = json::parse(printed);
    if (!answer) throw Error("gcloud printed something other than JSON", "Check what 'gcloud' on PATH is");
    return std::move(*answer);
}

}  // namespace

os::Lock wait_for_start_slot(Deadline& deadline) {
    return os::lock("gcloud", deadline, std::clamp(2 * std::thread::hardware_concurrency(), 4U, 16U));
}

os::RunResult Program::run(const os::Command& command, Deadline& deadline) const {
    os::RunResult result = run_in_turn(runner_, command, deadline);
    if (result.status != 0) {
        throw explain(result.err, config_).as(result.status == bad_usage ? Fault::other : Fault::gcloud);
    }
    os::note_answer(deadline);
    return result;
}

bool Program::has_login(Deadline& deadline) const {
    // A grant to impersonate may still be spreading; the login beneath it cannot mend itself.
    os::Command asking = reading(config_, {"auth", "print-access-token"});
    std::erase_if(asking.argv, [](const std::string& word) { return word.starts_with("--impersonate-"); });
    asking.variables["CLOUDSDK_AUTH_IMPERSONATE_SERVICE_ACCOUNT"] = "";
    return run_in_turn(runner_, asking, deadline).status == 0;
}

std::string Program::query(const Words& words, Deadline& deadline) const {
    try {
        return run(reading(config_, words), deadline).out;
    } catch (const Error& error) {
        if (error.fault() == Fault::gcloud && !has_login(deadline)) throw error.as(Fault::no_login);
        throw;
    }
}

std::vector<gce::Instance> Program::read_instances(Words words, Deadline& deadline, bool in_part) const {
    words.insert(words.begin(), {"compute", "instances"});
    words.emplace_back("--format=json(selfLink,id,status,hostname,labels,networkInterfaces)");
    os::Command partial = reading(config_, words);
    partial.variables[partial_variable] = "true";
    const json::Value answer = parse_output(in_part ? run(partial, deadline).out : query(words, deadline));
    std::vector<gce::Instance> instances;
    for (const auto& resource : json::items(answer)) instances.push_back(gce::read_instance(resource));
    return instances;
}

gce::InstanceList Program::list(const std::string& project, Deadline& deadline) {
    const Words words = {"list", "--project=" + project};
    try {
        return {read_instances(words, deadline)};
    } catch (const Error& error) {
        // If a part of the list can be had and the whole cannot, a zone is down.
        auto some =
            error.fault() == Fault::gcloud ? read_instances(words, deadline, true) : std::vector<gce::Instance>{};
        if (some.empty()) throw;
        return {std::move(some), {"at least one zone"}};
    }
}

gce::Instance Program::get(const gce::Vm& vm, Deadline& deadline) {
    // Only a list can say that a VM is missing without failing.
    try {
        for (auto& instance : read_instances(
                 {"list", "--project=" + vm.project, "--zones=" + vm.zone, "--filter=name=" + vm.name}, deadline)) {
            if (instance.vm == vm) return std::move(instance);
        }
    } catch (const Error& error) {
        if (error.fault() != Fault::gcloud) throw;
        return gce::read_instance(parse_output(query({"compute", "instances", "describe", vm.name,
                                                      "--project=" + vm.project, "--zone=" + vm.zone, "--format=json"},
                                                     deadline)));
    }
    throw gce::missing_vm();
}

}  // namespace iapssh::gcloud
