// Reads arrays through the table of C functions that DLPack lets a type offer. This runs no Python
// code, where a call of `__dlpack__` takes microseconds.
#pragma once

#include "matrix.h"

struct dlpack_table;

/// The stream of an array on a GPU is its framework's current one.
bool read_by_table(const struct dlpack_table* table, PyObject* array, struct matrix* matrix);
