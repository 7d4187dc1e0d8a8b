#include "resolve/ranges.hpp"

#include <fnmatch.h>

#include <algorithm>

namespace iapssh::resolve {
namespace {

constexpr const char* digits = "0123456789";

// A comma at the end only says that it is a list.
std::vector<Range> ranges_in(const std::string& list) {
    std::vector<Range> ranges;
    for (const auto& item : split(list.ends_with(',') ? list.substr(0, list.size() - 1) : list, ',')) {
        const Words stepped = split(item, '/');
        const Words ends = split(stepped.front(), '-');
        const auto first = parse_count(ends.front());
        const auto last = parse_count(ends.back());
        const auto step = stepped.size() == 1 ? 1 : parse_count(stepped.back()).value_or(0);
        if (stepped.size() > 2 || ends.size() > 2 || !first || last < first || step < 1) return {};
        ranges.push_back({*first, *last, step, ends.front().size()});
    }
    return ranges;
}

// Nobody writes a set with a digit twice, as [10-12] has. With a range in it, they also keep them in order.
bool is_set_of_digits(std::string inside) {
    if (inside.find('-') < inside.size() - 1 && contains("-.", inside.substr(inside.size() - 1))) inside.pop_back();
    std::string own = replace_all(inside, "-", "");
    if (own == inside) std::sort(own.begin(), own.end());
    return own.find_first_not_of(digits) == std::string::npos && !inside.ends_with('-') &&
           std::adjacent_find(own.begin(), own.end(), std::greater_equal<>()) == own.end();
}

bool has_number(const Range& range, const std::string& text) {
    const auto number = parse_count(text).value_or(-1);
    return number >= range.first && number <= range.last && (number - range.first) % range.step == 0 &&
           text.size() == std::max(range.width, std::to_string(number).size());
}

bool fits_shells(const std::string& pattern, const std::string& name) {
    return ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

}  // namespace

Brackets first_numbers(const std::string& pattern) {
    for (auto open = pattern.find('['); open != std::string::npos; open = pattern.find('[', open + 1)) {
        const auto close = pattern.find_first_not_of("0123456789-,/.", open + 1);
        if (close == std::string::npos || pattern[close] != ']' || pattern.find_first_of(digits, open) != open + 1) {
            continue;
        }
        const std::string inside = pattern.substr(open + 1, close - open - 1);
        Brackets found{pattern.substr(0, open), inside, pattern.substr(close + 1), ranges_in(inside),
                       is_set_of_digits(inside)};
        // Both read [1-3] alike.
        const bool is_alike =
            !found.ranges.empty() && found.ranges.front().width == 1 && found.ranges.front().last < 10;
        if (!found.may_be_digits || (!found.ranges.empty() && !is_alike)) return found;
    }
    return {};
}

bool fits_with_numbers(const std::string& pattern, const std::string& name, bool prefers_digits) {
    const Brackets found = first_numbers(pattern);
    if (!found.is_there()) return fits_shells(pattern, name);
    const auto ranges = prefers_digits && found.may_be_digits ? ranges_in(as_list(found.inside)) : found.ranges;
    for (auto at = name.find_first_of(digits); at != std::string::npos; at = name.find_first_of(digits, at + 1)) {
        if (!fits_shells(found.before, name.substr(0, at))) continue;
        for (auto end = std::min(name.find_first_not_of(digits, at), name.size()); end > at; --end) {
            const auto has_it = [&](const Range& range) { return has_number(range, name.substr(at, end - at)); };
            if (std::any_of(ranges.begin(), ranges.end(), has_it) &&
                fits_with_numbers(found.after, name.substr(end), prefers_digits)) {
                return true;
            }
        }
    }
    return false;
}

std::string as_list(const std::string& set) {
    std::string list;
    for (const char c : set) {
        list += list.empty() || c == '-' || list.back() == '-' ? std::string{c} : std::string{',', c};
    }
    return list;
}

}  // namespace iapssh::resolve
