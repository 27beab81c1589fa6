// Reads arrays through `__cuda_array_interface__`.
#pragma once

#include "matrix.h"

/// The interface does not name an array's GPU, so the CUDA driver is asked. Both return 0 if they
/// succeed.
struct locators {
  int (*of_pointer)(void* answer, int attribute, uintptr_t address);  ///< `cuPointerGetAttribute`.
  int (*of_thread)(int* gpu);                                         ///< `cuCtxGetDevice`.
};

/// Returns false, with an exception set, if that fails.
bool prepare_cuda_interface(void);

/// Reads only an array that names its stream and is on this thread's current GPU. A framework may
/// name the current GPU's stream for an array on another.
bool read_by_cuda_interface(struct locators locators, PyObject* array, bool for_writing,
                            struct matrix* matrix);
