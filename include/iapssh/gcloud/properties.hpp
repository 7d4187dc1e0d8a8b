#pragma once

#include "iapssh/base/text.hpp"

// Which of gcloud's properties iapssh's own client honours, or knows not to bear on its calls.
namespace iapssh::gcloud {

// The first of the properties, by "section/name", that is neither; empty if there is none.
std::string unknown_property(const Dictionary& properties);
// The properties that variables set. Other programs use the prefix too, so only the sections that bear on calls count.
Dictionary properties_in(const Dictionary& variables);

}  // namespace iapssh::gcloud
