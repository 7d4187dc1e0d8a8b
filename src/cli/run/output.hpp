#pragma once

#include <memory>

#include "cli/run/hosts.hpp"

namespace iapssh::cli {

// Where the hosts' output goes. Each host has one thread, and is known by its index among the runs.
class Output {
public:
    virtual ~Output() = default;
    // `stream` is 1 or 2.
    virtual void take(std::size_t host, int stream, std::string_view bytes) = 0;
    // What iapssh itself has to say about a host.
    virtual void explain(std::size_t host, const std::string& line) { take(host, 2, line); }
    virtual void end_host(std::size_t /*host*/) {}
    // After the last host.
    virtual void end() {}
};

// Whole lines as they come, each behind its host.
std::unique_ptr<Output> output_as_lines(const std::vector<HostRun>& runs);
std::unique_ptr<Output> output_as_json(const std::vector<HostRun>& runs);
// Equal outputs once, the commonest first.
std::unique_ptr<Output> output_folded(const std::vector<HostRun>& runs);
// Throws if one of the files is there already.
std::unique_ptr<Output> output_as_files(const std::vector<HostRun>& runs, const std::string& folder);

}  // namespace iapssh::cli
