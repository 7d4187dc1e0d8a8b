#include "iapssh/os/subprocess.hpp"

#include <unistd.h>

#include <boost/version.hpp>
#if BOOST_VERSION < 108600  // no library was built before that
#define BOOST_PROCESS_V2_SEPARATE_COMPILATION
#define BOOST_PROCESS_USE_STD_FS
// It then uses these without including them.
#include <boost/optional.hpp>
#include <boost/type_traits.hpp>

#include <boost/process/v2/src.hpp>
#endif

#include <boost/asio/io_context.hpp>
#include <boost/process/v2/environment.hpp>
#include <boost/process/v2/process.hpp>
#include <boost/process/v2/start_dir.hpp>
#include <boost/process/v2/stdio.hpp>
#include <csignal>

#include "iapssh/base/error.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/os/child.hpp"
#include "iapssh/os/system.hpp"

namespace iapssh::os {
namespace {

namespace process = boost::process::v2;
using boost::system::error_code;

// Runs in the child, between fork and exec.
struct Isolate {
    bool keep_terminal;

    template <typename Launcher, typename Path>
    error_code on_exec_setup(Launcher& /*launcher*/, const Path& /*path*/, const char* const*& /*argv*/) const {
        if (!keep_terminal) ::setsid();
        end_with_parent();
        std::signal(SIGPIPE, SIG_DFL);
        // Boost before 1.85 leaks descriptors, and a master that held one of the caller's pipes would hang the caller.
        close_others_on_exec();
        return {};
    }
};

}  // namespace

int start(const Command& command, const RunOptions& options) try {
    log_command(command);
    Environment variables = command.variables;
    variables.merge(options.environment.value_or(environment()));
    Words assignments;
    for (const auto& [name, value] : variables) assignments.push_back(name + "=" + value);
    std::signal(SIGCHLD, SIG_DFL);  // if our caller has it ignored, no status is kept
    boost::asio::io_context io;
    process::process child(
        io, command.argv.front(), Words(command.argv.begin() + 1, command.argv.end()),
        process::process_stdio{options.input, options.output, options.error}, process::process_environment(assignments),
        process::process_start_dir(first_set({options.folder, "."})), Isolate{options.keep_terminal});
    return child.detach().id();
} catch (const boost::system::system_error& failure) {
    throw Error("cannot run " + command.argv.front() + ": " + failure.code().message(), "Check its installation");
}

RunResult Runner::run(const Command& command, const RunOptions& options) {
    const std::string name = after_last(command.argv.front(), '/');
    const auto started = Steady::now();
    Child child(command, options, {});
    child.end_input();
    for (RunResult result;;) {
        const Child::News news = child.wait();
        result.out += news.out;
        result.err += news.err;
        if (std::max(result.out.size(), result.err.size()) > options.max_output) {
            throw Error(sformat("{} wrote more than the limit of {} MiB", name, options.max_output >> 20),
                        "Run it by hand to see why");
        }
        if (news.status) return {*news.status, std::move(result.out), std::move(result.err)};
        if (options.timeout && Steady::now() - started > *options.timeout) {
            throw Error(sformat("{} did not finish within the limit of {} s", name, options.timeout->count()),
                        "Run it by hand to see what it waits for");
        }
        if (options.poll) options.poll();
    }
}

}  // namespace iapssh::os
