// Remembers how the arrays of each type are read and made. The package decides that, once a type.
#pragma once

#include "cuda_interface.h"
#include "dlpack_table.h"

struct route {
  const struct dlpack_table* table;  ///< This is null if the type has none.
  struct locators locators;          ///< These are null unless the CUDA interface is to be read.
  int has_current_stream;            ///< Whether a caller's `stream=` replaces the array's stream.
  int is_torch;  ///< Whether the array may need a gradient, or be negated without showing it.
  PyObject* make_results;  ///< The package's `MakeResults`, or None.
};

/// `decide` is given a type, and returns the fields of its route. Earlier routes are forgotten.
bool set_route_source(PyObject* decide);

/// The caller releases `make_results` if this returns true. Otherwise an exception is set.
bool find_route(PyObject* array, struct route* route);
