// Lets a test do less where a sanitizer slows it.
#pragma once

#include <dlfcn.h>

namespace halfnn::testing {

/// This asks at run time, since one set of the tests' objects is linked with and without one.
inline bool under_sanitizer() {
  return dlsym(RTLD_DEFAULT, "__sanitizer_print_stack_trace") != nullptr;
}

}  // namespace halfnn::testing
