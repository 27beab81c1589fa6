// What the readers of every protocol find out about an array.
#pragma once

#include <Python.h>
#include <stdbool.h>

#include "halfnn/halfnn.h"

enum { in_host_memory = -1 };

/// The types of values that a search takes or gives. Those that the library reads have its numbers.
enum value_type {
  other_values = 0,
  uint8_values = HALFNN_U8,
  int8_values = HALFNN_I8,
  float16_values = HALFNN_F16,
  float32_values = HALFNN_F32,
  bfloat16_values = HALFNN_BF16,
  float64_values = 100,
  int64_values
};

/// A row-major, aligned array with one or two axes. A vector has one row.
struct matrix {
  void* data;
  enum value_type type;
  bool is_vector;
  int64_t rows;
  int64_t columns;
  int gpu;               ///< The GPU that holds the array, or `in_host_memory`.
  halfnn_stream stream;  ///< An array on a GPU may be used after the work that is queued on this.
};

/// The type that numpy's array interface calls by this kind and size.
static inline enum value_type type_of(char kind, int item_bytes) {
  if (kind == 'f' && item_bytes == 2) return float16_values;
  if (kind == 'f' && item_bytes == 4) return float32_values;
  if (kind == 'f' && item_bytes == 8) return float64_values;
  if (kind == 'u' && item_bytes == 1) return uint8_values;
  if (kind == 'i' && item_bytes == 1) return int8_values;
  if (kind == 'i' && item_bytes == 8) return int64_values;
  return other_values;
}

/// Sets the address and the shape. Returns false unless they are those of a matrix. The strides
/// count values, and may be null for a row-major array.
static inline bool set_layout(struct matrix* matrix, void* data, int item_bytes, int axes,
                              const int64_t* shape, const int64_t* strides) {
  if (axes < 1 || axes > 2 || data == NULL || item_bytes < 1) return false;
  matrix->data = data;
  matrix->is_vector = axes == 1;
  matrix->rows = axes == 1 ? 1 : shape[0];
  matrix->columns = shape[axes - 1];
  if ((uintptr_t)data % item_bytes != 0) return false;
  if (strides == NULL) return true;
  return (matrix->columns == 1 || strides[axes - 1] == 1) &&
         (matrix->rows == 1 || strides[0] == matrix->columns);
}
