#include "iapssh/os/subprocess.hpp"

#include <fcntl.h>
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
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/read.hpp>
#include <boost/process/v2/environment.hpp>
#include <boost/process/v2/process.hpp>
#include <boost/process/v2/start_dir.hpp>
#include <boost/process/v2/stdio.hpp>
#include <csignal>

#include "iapssh/base/error.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/os/descriptor.hpp"
#include "iapssh/os/system.hpp"

namespace iapssh::os {
namespace {

namespace asio = boost::asio;
namespace process = boost::process::v2;
using boost::system::error_code;

// Collects what a child writes to a pipe, up to one byte more than the limit.
struct Capture {
    Capture(asio::io_context& io, std::string& text, std::size_t limit) : reader(io, ::dup(pipe.read.get())) {
        asio::async_read(reader, asio::dynamic_buffer(text, limit + 1),
                         [this](const error_code& error, std::size_t /*size*/) { overflowed = !error; });
    }

    Pipe pipe = make_pipe();
    asio::posix::stream_descriptor reader;
    bool overflowed = false;
};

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

process::process launch(asio::io_context& io, const Command& command, const RunOptions& options, int output,
                        int error) {
    log_command(command);
    Environment variables = command.variables;
    variables.merge(options.environment.value_or(environment()));
    Words assignments;
    for (const auto& [name, value] : variables) assignments.push_back(name + "=" + value);
    const Descriptor nothing(::open("/dev/null", O_RDONLY | O_CLOEXEC));
    try {
        return process::process(
            io, command.argv.front(), Words(command.argv.begin() + 1, command.argv.end()),
            process::process_stdio{options.input >= 0 ? options.input : nothing.get(), output, error},
            process::process_environment(assignments), process::process_start_dir(first_set({options.folder, "."})),
            Isolate{options.keep_terminal});
    } catch (const boost::system::system_error& failure) {
        throw Error("cannot run " + command.argv.front() + ": " + failure.code().message(), "Check its installation");
    }
}

}  // namespace

int start(const Command& command, const RunOptions& options) {
    asio::io_context io;
    return launch(io, command, options, options.output, options.error).detach().id();
}

RunResult Runner::run(const Command& command, const RunOptions& options) {
    RunResult result;
    asio::io_context io;
    Capture out(io, result.out, options.max_output);
    Capture err(io, result.err, options.max_output);
    auto child = launch(io, command, options, options.output >= 0 ? options.output : out.pipe.write.get(),
                        options.error >= 0 ? options.error : err.pipe.write.get());
    bool ended = false;
    child.async_wait([&](const error_code& /*error*/, int /*code*/) { ended = true; });

    const std::string name = after_last(command.argv.front(), '/');
    const auto started = Steady::now();
    const auto signal = [&](int number) { ::kill(options.keep_terminal ? child.id() : -child.id(), number); };
    bool dismissed = false;
    try {
        while (!ended) {
            io.run_one_for(Milliseconds(100));
            io.poll();
            if (out.overflowed || err.overflowed) {
                throw Error(sformat("{} wrote more than the limit of {} MiB", name, options.max_output >> 20),
                            "Run it by hand to see why");
            }
            if (!ended && options.timeout && Steady::now() - started > *options.timeout) {
                throw Error(sformat("{} did not finish within the limit of {} s", name, options.timeout->count()),
                            "Run it by hand to see what it waits for");
            }
            if (!ended && options.poll) options.poll();
            // While a read is pending, the text ends in the zeros of its buffer.
            if (!ended && !dismissed && options.enough && options.enough(result.out.substr(0, result.out.find('\0')))) {
                dismissed = true;
                signal(SIGTERM);
            }
        }
    } catch (...) {
        if (!ended) signal(SIGKILL);
        while (!ended) io.run_one();
        throw;
    }
    // The pipes never reach their end, since we hold both sides. This ends the reads, which trims their buffers.
    out.reader.close();
    err.reader.close();
    io.poll();
    const int native = child.native_exit_code();
    if (!dismissed) result.status = WIFSIGNALED(native) ? 128 + WTERMSIG(native) : WEXITSTATUS(native);
    return result;
}

}  // namespace iapssh::os
