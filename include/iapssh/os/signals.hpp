#pragma once

// For a process that has something to see to before a signal ends it.
namespace iapssh::os {

// From now on those that ask it to end are only noted. One that was ignored, as under nohup, still is.
void catch_signals();
// The first that has come, or 0.
int caught_signal();
// Whether Ctrl-C has come a second or more after that. Sooner, it is one request that was delivered twice.
bool is_signal_repeated();
// Lets them end the process again, and gives the one that was caught.
int release_signals();

}  // namespace iapssh::os
