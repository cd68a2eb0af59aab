#pragma once

#include "resolve/option.hpp"

namespace cudaplan {

/// Adds the reasons and warnings for the framework, Python, CUDA, cuDNN, the compiler and the pins.
/// The framework's reason comes first.
void explain_choice(Stack& stack, const Choice& choice);

}  // namespace cudaplan
