#define FMT_HEADER_ONLY
#define SPDLOG_FMT_EXTERNAL 1
#define SPDLOG_PREVENT_CHILD_FD
#include "iapssh/base/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <sys/stat.h>

#include "iapssh/base/error.hpp"
#include "iapssh/base/text.hpp"

namespace iapssh::log {
namespace {

constexpr const char* to_stderr = "stderr";

bool hushed = false;
Audience listening;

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
    if (hushed && level == spdlog::level::warn && to.name() == to_stderr) return;
    if (to.should_log(level)) to.log(level, spdlog::string_view_t(printable(message)));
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
    write(spdlog::level::warn, message);
}

void announce(const std::string& message, const std::string& topic) {
    if (logger().name() != to_stderr) warn(message);
    if (listening && listening(printable(message), first_set({topic, message}))) return;
    spdlog::logger terminal = stderr_logger();
    write(spdlog::level::warn, message, terminal);
}

void announce_to(Audience audience) {
    listening = std::move(audience);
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
