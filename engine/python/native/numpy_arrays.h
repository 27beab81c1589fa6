// Reads and makes numpy arrays without numpy's headers, through its array interface.
#pragma once

#include "matrix.h"

/// Imports numpy. Returns false, with an exception set, if that fails.
bool import_numpy(void);

/// Subclasses are left out, since some of them, such as masked arrays, mean more than their values.
bool is_numpy_array(PyObject* given);

bool read_numpy_array(PyObject* array, bool for_writing, struct matrix* matrix);

/// Returns a new pair of arrays for the ids and the distances of these queries.
PyObject* make_numpy_results(const struct matrix* queries, int64_t k);
