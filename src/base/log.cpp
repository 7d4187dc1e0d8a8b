#define FMT_HEADER_ONLY
#define SPDLOG_FMT_EXTERNAL 1
#define SPDLOG_PREVENT_CHILD_FD
#include "iapssh/base/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <sys/stat.h>

#include <fstream>

#include "iapssh/base/error.hpp"
#include "iapssh/base/suggestions.hpp"

namespace iapssh::log {
namespace {

constexpr const char* to_stderr = "stderr";

bool hushed = false;
std::string warnings_file;
std::string announcements_file;

spdlog::logger stderr_logger() {
    spdlog::logger made(to_stderr, std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern("iapssh: %l: %v");
    made.set_level(spdlog::level::warn);
    return made;
}

spdlog::logger& logger() {
    static spdlog::logger shared = stderr_logger();
    return shared;
}

void write(spdlog::level::level_enum level, const std::string& message, spdlog::logger& to = logger()) {
    if (!to.should_log(level)) return;
    if (level == spdlog::level::warn && to.name() == to_stderr) {
        const bool was_sent = !warnings_file.empty() && std::ofstream(warnings_file, std::ios::app)
                                                            << printable(message) + "\n";
        if (was_sent || hushed) return;
    }
    to.log(level, spdlog::string_view_t(printable(message)));
}

void log_to(const std::string& file) {
    const mode_t mask = ::umask(077);
    try {
        logger() = spdlog::logger("file", std::make_shared<spdlog::sinks::basic_file_sink_mt>(file));
    } catch (const spdlog::spdlog_ex& error) {
        throw Error(std::string("cannot open the log_file: ") + error.what(), "");
    }
    ::umask(mask);
    logger().set_pattern("%Y-%m-%dT%H:%M:%S.%e [%P] %l: %v");
    logger().flush_on(spdlog::level::trace);  // an exec would lose what is buffered
}

}  // namespace

void configure(const std::string& level, const std::string& file) {
    const auto threshold = spdlog::level::from_str(level);
    if (threshold == spdlog::level::off && level != "off") {
        throw Error("log_level cannot be '" + level + "'", "Use debug, info, warn, error or off", Fault::usage);
    }
    if (!file.empty()) log_to(file);
    logger().set_level(threshold);
}

void debug(const std::string& message) {
    write(spdlog::level::debug, message);
}

void info(const std::string& message) {
    write(spdlog::level::info, message);
}

void warn(const std::string& message) {
    write(spdlog::level::warn, with_suggestions(message));
}

void announce(const std::string& message) {
    if (logger().name() != to_stderr) warn(message);
    if (!announcements_file.empty()) {
        std::ofstream(announcements_file, std::ios::app) << "iapssh: warning: " + printable(message) + "\n";
    }
    spdlog::logger terminal = stderr_logger();
    write(spdlog::level::warn, with_suggestions(message), terminal);
}

void send_warnings_to(const std::string& file) {
    warnings_file = file;
}

void copy_announcements_to(const std::string& file) {
    announcements_file = file;
}

void hush() {
    hushed = true;
}

bool shows_debug() {
    return logger().should_log(spdlog::level::debug);
}

void record_error(const std::string& message) {
    if (logger().name() != to_stderr) write(spdlog::level::err, message);
}

}  // namespace iapssh::log
