// Lets one body of a loop be compiled for several instruction sets.
//
// The including file defines HALFNN_TARGET as an attribute that names its instruction set, and
// passes a struct of that set's few primitives. Compiling the whole file with a flag instead would
// let such instructions into the standard library's inline functions, which all files share.
#pragma once

#include <cstring>

#ifndef HALFNN_TARGET
#define HALFNN_TARGET
#endif

namespace halfnn::kernels::cpu {

// These two are static, so that each instruction set has copies of its own.

template <class Vector>
HALFNN_TARGET static Vector load(const void* from) {
  Vector vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class Vector>
HALFNN_TARGET static void store(void* to, Vector vector) {
  std::memcpy(to, &vector, sizeof vector);
}

}  // namespace halfnn::kernels::cpu
