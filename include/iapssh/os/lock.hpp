#pragma once

#include <functional>

#include "iapssh/base/deadline.hpp"
#include "iapssh/os/descriptor.hpp"

// How iapssh's processes take turns.
namespace iapssh::os {

// Its file exists only while it is held. The kernel releases it when its holder dies; children do not inherit it.
class Lock {
public:
    Lock() = default;
    // Takes it if it is free.
    explicit Lock(const std::string& name);
    Lock(Lock&&) = default;
    Lock& operator=(Lock&& other) noexcept;
    ~Lock() { release(); }

    explicit operator bool() const { return static_cast<bool>(file_); }
    void release();

private:
    std::string path_;
    Descriptor file_;
};

// Waits for a lock; with `places`, for any one of that many.
Lock lock(const std::string& name, Deadline& deadline, unsigned places = 1);

// Restarts the deadline, and those of the processes that are queueing: a queue that moves is not stuck.
void note_answer(Deadline& deadline);
// Restarts the deadline from the last answer that any process noted.
void follow_queue(Deadline& deadline);

// Does `work` under a lock, unless `done` finds that another process just has. Those that were waiting when it
// failed get the same error, rather than each trying in turn.
void do_once(const std::string& name, Deadline& deadline, const std::function<bool()>& done,
             const std::function<void()>& work);

}  // namespace iapssh::os
