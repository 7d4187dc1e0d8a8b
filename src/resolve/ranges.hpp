#pragma once

#include "iapssh/base/text.hpp"

// Numbers in brackets, as clush and pdsh read them: web-[1,3,08-12].
namespace iapssh::resolve {

struct Range {
    std::int64_t first = 0;
    std::int64_t last = 0;
    std::int64_t step = 1;
    std::size_t width = 0;  // zeros fill a number up to this
};

// A pattern, cut at one pair of brackets.
struct Brackets {
    std::string before{};
    std::string inside{};
    std::string after{};
    std::vector<Range> ranges{};  // none if they are malformed
    bool may_be_digits = false;   // a person could mean the shell's set of characters by them too

    [[nodiscard]] bool is_there() const { return !inside.empty(); }
};

// At the first that are for numbers. [a-c], [!1] and [13-5] are the shell's alone.
Brackets first_numbers(const std::string& pattern);

// Whether the name fits the shell pattern, whose brackets may be for numbers.
bool fits_with_numbers(const std::string& pattern, const std::string& name, bool prefers_digits);

// A set of digits as a list of numbers: "1-35" is "1-3,5".
std::string as_list(const std::string& set);

}  // namespace iapssh::resolve
