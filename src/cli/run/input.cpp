#include "cli/run/input.hpp"

#include "iapssh/base/clock.hpp"
#include "iapssh/base/error.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/os/descriptor.hpp"
#include "iapssh/os/files.hpp"

namespace iapssh::cli {

SharedInput::SharedInput(int descriptor, std::size_t limit) : descriptor_(descriptor), limit_(limit) {
    refuse_beyond_limit(
        static_cast<std::size_t>(os::file_info(sformat("/dev/fd/{}", descriptor)).value_or(os::FileInfo{}).size));
    // A pipe that drips for ever must not keep the commands from starting.
    const auto enough = Steady::now() + Seconds(2);
    while (!ended_ && Steady::now() < enough && os::can_be_read(descriptor_, bytes_.empty() ? 0 : 100)) read_more();
}

void SharedInput::read_more() {
    const std::string more = os::read_some(descriptor_);
    ended_ = more.empty();
    bytes_ += more;
    refuse_beyond_limit(bytes_.size());
}

void SharedInput::refuse_beyond_limit(std::size_t size) const {
    if (size <= limit_) return;
    throw Error(sformat("the input is larger than the limit of {} MiB", limit_ >> 20),
                "Copy it with iapscp or Ansible, or give none with -n");
}

std::optional<std::string> SharedInput::after(std::size_t offset) {
    const std::lock_guard lock(mutex_);
    if (offset == bytes_.size() && !ended_ && os::can_be_read(descriptor_)) read_more();
    if (offset == bytes_.size() && ended_) return std::nullopt;
    return bytes_.substr(offset, std::size_t{64} << 10);
}

}  // namespace iapssh::cli
