// Gathers the arrays of one search, whichever protocols they speak.
#pragma once

#include "matrix.h"

struct operands {
  // The caller sets these three, and leaves the rest zero.
  int reach;             ///< The GPU whose memory the search can use, or `in_host_memory`.
  bool is_stream_named;  ///< Whether the search was given `stream=`.
  halfnn_stream stream;  ///< That stream. Without one, it becomes that of the arrays on the GPU.

  bool has_gpu_arrays;
  halfnn_view queries;
  float* narrowed;    ///< The copy of queries that were given as float64, or null.
  PyObject* results;  ///< A new reference to the pair of arrays for the ids and the distances.
  int64_t* ids;
  float* distances;
};

/// Returns false, with an exception set, if that fails.
bool prepare_operands(void);

/// `out` is None, or the caller's pair of arrays. Returns false, perhaps with an exception set,
/// unless the library can use every array as it is, after waiting for one stream. Whatever this
/// returns, the caller frees `narrowed` with `free`, and releases `results` if it is not null.
bool gather_operands(PyObject* queries, PyObject* out, int64_t k, struct operands* operands);
