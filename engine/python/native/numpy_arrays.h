// Reads and makes numpy arrays without numpy's headers, through its array interface.
#pragma once

#include "matrix.h"

/// Imports numpy. Returns false, with an exception set, if that fails.
bool import_numpy(void);

/// Subclasses are left out, since some of them, such as masked arrays, mean more than their values.
bool is_numpy_array(PyObject* given);

/// The type of an array whose interface gives this kind and size. numpy's interfaces call bfloat16
/// two bytes of no type, so for those the array's `dtype` is asked.
enum value_type type_of_array(PyObject* array, char kind, int item_bytes);

bool read_numpy_array(PyObject* array, bool for_writing, struct matrix* matrix);

/// Returns a new pair of arrays for the ids and the distances of these queries.
PyObject* make_numpy_results(const struct matrix* queries, int64_t k);
