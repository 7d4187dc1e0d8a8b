#pragma once

namespace iapssh::session {

// Removes from the state folder what nobody will use again. Does its work at most once in five minutes.
void sweep_state();

}  // namespace iapssh::session
