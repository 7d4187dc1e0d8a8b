#include "iapssh/base/error.hpp"

#include <cerrno>
#include <system_error>

#include "iapssh/base/suggestions.hpp"

namespace iapssh {
namespace {

std::string sentence(const std::string& text) {
    return printable(text) + (text.ends_with('.') || text.ends_with('?') ? "" : ".");
}

}  // namespace

Error::Error(Failure failure) : failure_(std::move(failure)), message_(sentence(cause())) {
    if (!remedy().empty()) message_ += " " + sentence(with_suggestions(remedy()));
}

Error Error::as(Fault fault) const {
    Error error = *this;
    error.failure_.fault = fault;
    return error;
}

Error Error::hinting(const std::string& question) const {
    if (question.empty()) return *this;
    Failure failure = failure_;
    failure.remedy = trim(question + " " + remedy());
    return subject_ ? Error(failure).about(*subject_) : Error(failure);
}

Error Error::about(const std::string& subject) const {
    Error error = *this;
    if (subject_) return error;
    error.message_ = printable(subject) + ": " + message_;
    error.subject_ = subject;
    return error;
}

Error errno_error(const std::string& action) {
    const std::string reason = std::generic_category().message(errno);
    return {"cannot " + action + ": " + reason, ""};
}

}  // namespace iapssh
