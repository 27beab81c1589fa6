// Reads and makes numpy arrays without numpy's headers, through its array interface.
#pragma once

#include <Python.h>
#include <stdbool.h>

#include "halfnn/halfnn.h"

/// The queries of one call.
struct queries {
  halfnn_view view;
  bool is_single;   ///< Whether they are one vector, with no axis for rows.
  float* narrowed;  ///< The copy of queries that were given as float64, or null.
};

/// The arrays to which a search writes.
struct results {
  PyObject* pair;  ///< This is a new reference.
  int64_t* ids;
  float* distances;
};

/// Imports numpy. Returns false, with an exception set, if that fails.
bool import_numpy(void);

// The functions below return false if an argument is anything but a plain, valid numpy array. They
// set an exception only if Python itself fails, such as for lack of memory.

/// The caller frees `narrowed` with `free`, whatever this returns.
bool read_queries(PyObject* given, struct queries* queries);

/// `out` is None, or the caller's pair of arrays.
bool prepare_results(PyObject* out, const struct queries* queries, int64_t k,
                     struct results* results);
