#pragma once

/// Marks what the shared library exports. Everything else, the CUDA runtime too, is hidden.
#define HALFNN_API __attribute__((visibility("default")))
