#pragma once

#include "iapssh/session/backend.hpp"

namespace iapssh::session {

// Carries one stream through IAP until either side ends it. Retries only while nothing can have been lost.
void carry_stream(Backend& backend, tunnel::Stream& stream, Deadline& deadline);

}  // namespace iapssh::session
