#include "arrays.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/// What the capsule of `__array_struct__` points to, as numpy's array interface defines it.
struct array {
  int two;
  int axes;
  char kind;
  int item_bytes;
  int flags;
  const intptr_t* shape;
  const intptr_t* strides;
  void* data;
};

enum { row_major = 0x1, aligned = 0x100, native_order = 0x200, writable = 0x400 };

/// The same facts, copied out of the capsule. A vector has one row.
struct matrix {
  bool is_vector;
  char kind;
  int item_bytes;
  int64_t rows;
  int64_t columns;
  void* data;
};

static PyObject* ndarray;
static PyObject* empty;
static PyObject* int64_type;
static PyObject* float32_type;
static PyObject* interface_name;

bool import_numpy(void) {
  PyObject* numpy = PyImport_ImportModule("numpy");
  if (numpy == NULL) return false;
  const bool found = (ndarray = PyObject_GetAttrString(numpy, "ndarray")) != NULL &&
                     (empty = PyObject_GetAttrString(numpy, "empty")) != NULL &&
                     (int64_type = PyObject_CallMethod(numpy, "dtype", "s", "i8")) != NULL &&
                     (float32_type = PyObject_CallMethod(numpy, "dtype", "s", "f4")) != NULL &&
                     (interface_name = PyUnicode_InternFromString("__array_struct__")) != NULL;
  Py_DECREF(numpy);
  return found;
}

/// Subclasses are left out, since some of them, such as masked arrays, mean more than their values.
static bool read_matrix(PyObject* given, int more_flags, struct matrix* matrix) {
  if ((PyObject*)Py_TYPE(given) != ndarray) return false;
  PyObject* capsule = PyObject_GetAttr(given, interface_name);
  if (capsule == NULL) return false;
  const struct array* array = PyCapsule_GetPointer(capsule, NULL);
  const int flags = row_major | aligned | native_order | more_flags;
  const bool is_plain =
      array != NULL && (array->flags & flags) == flags && (array->axes == 1 || array->axes == 2);
  if (is_plain) {
    *matrix = (struct matrix){.is_vector = array->axes == 1,
                              .kind = array->kind,
                              .item_bytes = array->item_bytes,
                              .rows = array->axes == 1 ? 1 : array->shape[0],
                              .columns = array->shape[array->axes - 1],
                              .data = array->data};
  }
  Py_DECREF(capsule);
  return is_plain;
}

static bool holds(const struct matrix* matrix, char kind, int item_bytes) {
  return matrix->kind == kind && matrix->item_bytes == item_bytes;
}

/// Rounds a few queries of float64. Many are left to numpy, which releases the GIL meanwhile.
static bool narrow(const struct matrix* matrix, struct queries* queries) {
  enum { most_values = 1 << 16 };
  const int64_t count = matrix->rows * matrix->columns;
  if (count > most_values) return false;
  float* narrowed = malloc(count * sizeof(float));
  if (narrowed == NULL) return false;
  queries->view.data = queries->narrowed = narrowed;
  queries->view.element = HALFNN_F32;
  const double* values = matrix->data;
  int misfits = 0;
  for (int64_t i = 0; i < count; ++i) {
    narrowed[i] = (float)values[i];
    misfits += !(fabsf(narrowed[i]) <= FLT_MAX);
  }
  return misfits == 0;
}

bool read_queries(PyObject* given, struct queries* queries) {
  enum { most_columns = 16384 };
  struct matrix matrix;
  *queries = (struct queries){0};
  if (!read_matrix(given, 0, &matrix)) return false;
  if (matrix.rows == 0 || matrix.columns == 0 || matrix.columns > most_columns) return false;
  queries->view = (halfnn_view){.data = matrix.data, .rows = matrix.rows, .dim = matrix.columns};
  queries->is_single = matrix.is_vector;
  if (holds(&matrix, 'f', 8)) return narrow(&matrix, queries);
  if (holds(&matrix, 'f', 4)) queries->view.element = HALFNN_F32;
  if (holds(&matrix, 'f', 2)) queries->view.element = HALFNN_F16;
  if (holds(&matrix, 'u', 1)) queries->view.element = HALFNN_U8;
  if (holds(&matrix, 'i', 1)) queries->view.element = HALFNN_I8;
  return queries->view.element != 0;
}

static PyObject* empty_pair(const struct queries* queries, int64_t k) {
  PyObject* shape = queries->is_single
                        ? PyLong_FromLongLong(k)
                        : Py_BuildValue("LL", (long long)queries->view.rows, (long long)k);
  if (shape == NULL) return NULL;
  PyObject* ids = PyObject_CallFunctionObjArgs(empty, shape, int64_type, NULL);
  PyObject* distances = ids ? PyObject_CallFunctionObjArgs(empty, shape, float32_type, NULL) : NULL;
  PyObject* pair = distances ? PyTuple_Pack(2, ids, distances) : NULL;
  Py_DECREF(shape);
  Py_XDECREF(ids);
  Py_XDECREF(distances);
  return pair;
}

static void* target(PyObject* given, char kind, int item_bytes, const struct queries* queries,
                    int64_t k) {
  struct matrix matrix;
  const bool fits = read_matrix(given, writable, &matrix) && holds(&matrix, kind, item_bytes) &&
                    matrix.rows == queries->view.rows && matrix.columns == k &&
                    (queries->is_single || !matrix.is_vector);
  return fits ? matrix.data : NULL;
}

bool prepare_results(PyObject* out, const struct queries* queries, int64_t k,
                     struct results* results) {
  if (out != Py_None && !(PyTuple_CheckExact(out) && PyTuple_Size(out) == 2)) return false;
  PyObject* pair = out == Py_None ? empty_pair(queries, k) : Py_NewRef(out);
  if (pair == NULL) return false;
  int64_t* ids = target(PyTuple_GetItem(pair, 0), 'i', 8, queries, k);
  float* distances = ids ? target(PyTuple_GetItem(pair, 1), 'f', 4, queries, k) : NULL;
  const int64_t count = queries->view.rows * k;
  if (distances == NULL || ((uintptr_t)ids < (uintptr_t)(distances + count) &&
                            (uintptr_t)distances < (uintptr_t)(ids + count))) {
    Py_DECREF(pair);
    return false;
  }
  *results = (struct results){pair, ids, distances};
  return true;
}
