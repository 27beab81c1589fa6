#pragma once
#include <cstdlib>
namespace halfnn::kernels::gpu {
inline double knob(const char* name, double usual) {
  const char* v = std::getenv(name);
  return v ? std::atof(v) : usual;
}
}  // namespace halfnn::kernels::gpu
