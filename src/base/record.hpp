#pragma once

#include <boost/pfr/core.hpp>
#include <span>
#include <type_traits>

#include "iapssh/base/text.hpp"

// A plain struct as one line of text, for caches and for messages between iapssh's processes. The line holds the
// struct's fields in order, the format's version and a checksum. A change to any stored struct needs a new version.
namespace iapssh::record {

std::string seal(const Words& fields);
std::optional<Words> unseal(std::string_view line);

template <typename T>
concept Number = std::is_integral_v<T> || std::is_enum_v<T>;
template <typename T>
concept Optional = requires(T value) { value.has_value(); };
template <typename T>
concept List = requires(T value) { value.emplace_back(); };

template <typename T>
void write(const T& value, Words& fields) {
    if constexpr (std::is_same_v<T, std::string>) {
        fields.push_back(value);
    } else if constexpr (Number<T>) {
        fields.push_back(std::to_string(static_cast<std::int64_t>(value)));
    } else if constexpr (Optional<T>) {
        write(value.has_value(), fields);
        if (value) write(*value, fields);
    } else if constexpr (List<T>) {
        write(value.size(), fields);
        for (const auto& item : value) write(item, fields);
    } else {
        boost::pfr::for_each_field(value, [&](const auto& field) { write(field, fields); });
    }
}

// Takes from the front of `fields`. False if they do not fit.
template <typename T>
bool read(T& value, std::span<std::string>& fields) {
    if constexpr (std::is_same_v<T, std::string>) {
        if (fields.empty()) return false;
        value = std::move(fields.front());
        fields = fields.subspan(1);
        return true;
    } else if constexpr (Number<T>) {
        std::string text;
        const auto number = read(text, fields) ? parse_count(text) : std::nullopt;
        value = static_cast<T>(number.value_or(0));
        return number.has_value();
    } else if constexpr (Optional<T>) {
        bool present = false;
        return read(present, fields) && (!present || read(value.emplace(), fields));
    } else if constexpr (List<T>) {
        std::size_t count = 0;
        bool fits = read(count, fields);
        while (fits && value.size() < count) fits = read(value.emplace_back(), fields);
        return fits;
    } else {
        bool fits = true;
        boost::pfr::for_each_field(value, [&](auto& field) { fits = fits && read(field, fields); });
        return fits;
    }
}

// One line, without a newline.
template <typename T>
std::string encode(const T& value) {
    Words fields;
    write(value, fields);
    return seal(fields);
}

// Nothing for a line that is damaged, of another version or of another shape.
template <typename T>
std::optional<T> decode(std::string_view line) {
    auto fields = unseal(line);
    if (!fields) return std::nullopt;
    std::span<std::string> rest(*fields);
    T value{};
    if (!read(value, rest) || !rest.empty()) return std::nullopt;
    return value;
}

}  // namespace iapssh::record
