#pragma once

#include <array>

#include "cli/run/hosts.hpp"
#include "cli/run/printer.hpp"

namespace iapssh::cli {

// Where the hosts' output goes. Each host has one thread, and is known by its index among the runs.
class Output {
public:
    enum class Form {
        lines,   // whole ones as they come, each behind its host
        folded,  // equal outputs once, the commonest first
        json,
        files,
    };

    // Throws if one of the files is in the folder already.
    Output(const std::vector<HostRun>& runs, Printer& printer, Form form, const std::string& folder);

    // `stream` is 1 or 2.
    void take(std::size_t host, int stream, std::string_view bytes);
    // What iapssh itself has to say about a host.
    void explain(std::size_t host, const std::string& line);
    void end_host(std::size_t host);
    // After the last host.
    void end();

private:
    struct Stream {
        std::string held;
        bool is_truncated = false;
        std::string path;
    };

    Stream& stream_of(std::size_t host, int stream) { return streams_[host].at(static_cast<std::size_t>(stream - 1)); }
    void choose_files(const std::string& folder);
    void print_behind(const std::string& front, std::string_view lines, int stream);
    void print_json();
    void print_folded(int stream);

    const std::vector<HostRun>& runs_;
    Printer& printer_;
    Form form_;
    std::vector<std::array<Stream, 2>> streams_;
};

}  // namespace iapssh::cli
