#include "iapssh/os/lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/record.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/store.hpp"

namespace iapssh::os {
namespace {

struct SharedFailure {
    Failure failure;
    std::int64_t at;
};

std::string last_answer_path() {
    return state_folder() + "/answered";
}

}  // namespace

Lock::Lock(const std::string& name) : path_(Store("locks").path(name)) {
    make_folders(parent_folder(path_));
    // NFS grants an exclusive lock only on a file that is open for writing.
    Descriptor file(::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    if (!file) throw errno_error("open " + path_);
    if (::flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK && errno != EINTR) throw errno_error("lock " + path_);
        return;
    }
    // The last holder may have removed this file after we opened it.
    struct stat status {};
    if (::fstat(file.get(), &status) == 0 && status.st_nlink > 0) file_ = std::move(file);
}

Lock& Lock::operator=(Lock&& other) noexcept {
    release();
    path_ = std::move(other.path_);
    file_ = std::move(other.file_);
    return *this;
}

void Lock::release() {
    if (file_) ::unlink(path_.c_str());
    file_.close();
}

Lock lock(const std::string& name, Deadline& deadline, unsigned places) {
    for (Milliseconds pause(2);; pause = std::min(pause * 2, Milliseconds(30))) {
        for (unsigned place = 0; place < places; ++place) {
            if (Lock held(name + "." + std::to_string(place)); held) return held;
        }
        follow_queue(deadline);
        if (deadline.left().count() <= 0) {
            throw Error(sformat("no answer for {} s from another iapssh that is connecting", deadline.limit().count()),
                        "Check the network, or resume or end that process", Fault::timed_out);
        }
        deadline.clock().sleep(pause);
    }
}

void note_answer(Deadline& deadline) {
    deadline.restart();
    touch(last_answer_path(), deadline.clock().unix_nanoseconds());
}

void follow_queue(Deadline& deadline) {
    const auto info = file_info(last_answer_path());
    const auto ago = info ? deadline.clock().unix_nanoseconds() - info->modified : -1;
    if (ago >= 0) deadline.restart(Milliseconds(ago / 1'000'000));
}

void do_once(const std::string& name, Deadline& deadline, const std::function<bool()>& done,
             const std::function<void()>& work) {
    const Clock& clock = deadline.clock();
    const Store failures("failures");
    const auto asked = clock.unix_nanoseconds();
    const Lock held = lock(name, deadline);
    if (done()) return;
    const auto last = record::decode<SharedFailure>(failures.get(name));
    if (last && last->at > asked && last->at <= clock.unix_nanoseconds()) throw Error(last->failure);
    try {
        work();
    } catch (const Error& error) {
        // A process whose own time ran out knows nothing that holds for one that may wait longer.
        if (error.fault() != Fault::timed_out) {
            failures.try_put(name, record::encode(SharedFailure{error.failure(), clock.unix_nanoseconds()}));
        }
        throw;
    }
}

}  // namespace iapssh::os
