#pragma once

#include <memory>

#include "cli/run/hosts.hpp"
#include "cli/run/printer.hpp"

namespace iapssh::cli {

// Where the hosts' output goes. Each host has one thread, and is known by its index among the runs.
class Output {
public:
    Output(const std::vector<HostRun>& runs, Printer& printer) : runs_(runs), printer_(printer) {}
    virtual ~Output() = default;
    // `stream` is 1 or 2.
    virtual void take(std::size_t host, int stream, std::string_view bytes) = 0;
    // What iapssh itself has to say about a host.
    virtual void explain(std::size_t host, const std::string& line) { take(host, 2, line); }
    virtual void end_host(std::size_t /*host*/) {}
    // After the last host.
    virtual void end() {}

protected:
    void print_behind(const std::string& front, std::string_view lines, int stream);

    const std::vector<HostRun>& runs_;
    Printer& printer_;
};

// Whole lines as they come, each behind its host.
std::unique_ptr<Output> output_as_lines(const std::vector<HostRun>& runs, Printer& printer);
std::unique_ptr<Output> output_as_json(const std::vector<HostRun>& runs, Printer& printer);
// Equal outputs once, the commonest first.
std::unique_ptr<Output> output_folded(const std::vector<HostRun>& runs, Printer& printer);
// Throws if one of the files is there already.
std::unique_ptr<Output> output_as_files(const std::vector<HostRun>& runs, Printer& printer, const std::string& folder);

}  // namespace iapssh::cli
