#include "operands.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "numpy_arrays.h"
#include "routes.h"

static PyObject* requires_grad_name;
static PyObject* is_neg_name;

bool prepare_operands(void) {
  return import_numpy() &&
         (requires_grad_name = PyUnicode_InternFromString("requires_grad")) != NULL &&
         (is_neg_name = PyUnicode_InternFromString("is_neg")) != NULL;
}

/// Takes over the reference, which may be null.
static bool is_false(PyObject* answer) {
  Py_XDECREF(answer);
  return answer == Py_False;
}

/// DLPack shows neither that a tensor is lazily negated, nor that autograd follows it. Only tensors
/// of floats can come to be either.
static bool is_plain_tensor(PyObject* tensor, bool for_writing, const struct matrix* matrix) {
  if (matrix->type == uint8_values || matrix->type == int8_values) return true;
  if (matrix->type == int64_values) return true;
  return is_false(PyObject_CallMethodObjArgs(tensor, is_neg_name, NULL)) &&
         (!for_writing || is_false(PyObject_GetAttr(tensor, requires_grad_name)));
}

/// Both 0 and 1 name the legacy default stream.
static bool are_same(halfnn_stream one, halfnn_stream other) {
  return one == other || ((uintptr_t)one | (uintptr_t)other) == 1;
}

/// Whether the search can use this array on a GPU after waiting for its one stream.
static bool admit(const struct matrix* matrix, const struct route* route,
                  struct operands* operands) {
  if (matrix->gpu != operands->reach) return false;
  if (!operands->is_stream_named && !operands->has_gpu_arrays) operands->stream = matrix->stream;
  operands->has_gpu_arrays = true;
  return are_same(matrix->stream, operands->stream) ||
         (operands->is_stream_named && route->has_current_stream);
}

static bool read_by_route(const struct route* route, PyObject* array, bool for_writing,
                          const struct operands* operands, struct matrix* matrix) {
  if (route->table != NULL) {
    return read_by_table(route->table, array, matrix) &&
           (!route->is_torch || is_plain_tensor(array, for_writing, matrix));
  }
  return route->locators.of_pointer != NULL && operands->reach != in_host_memory &&
         read_by_cuda_interface(route->locators, array, for_writing, matrix);
}

/// `maker` is null for an array that is to be written. For queries that are not numpy's, it is
/// given a new reference to their route's `make_results`.
static bool read_array(PyObject* array, struct operands* operands, struct matrix* matrix,
                       PyObject** maker) {
  const bool for_writing = maker == NULL;
  *matrix = (struct matrix){.gpu = in_host_memory};
  if (is_numpy_array(array)) return read_numpy_array(array, for_writing, matrix);
  struct route route;
  if (!find_route(array, &route)) return false;
  if (maker != NULL) *maker = Py_NewRef(route.make_results);
  Py_DECREF(route.make_results);
  return read_by_route(&route, array, for_writing, operands, matrix) &&
         (matrix->gpu == in_host_memory || admit(matrix, &route, operands));
}

/// Rounds a few queries of float64. Many are left to numpy, which releases the GIL meanwhile.
static bool narrow(const struct matrix* matrix, struct operands* operands) {
  enum { most_values = 1 << 16 };
  const int64_t count = matrix->rows * matrix->columns;
  if (count > most_values || matrix->gpu != in_host_memory) return false;
  float* narrowed = malloc(count * sizeof(float));
  if (narrowed == NULL) return false;
  operands->queries.data = operands->narrowed = narrowed;
  operands->queries.element = HALFNN_F32;
  const double* values = matrix->data;
  int misfits = 0;
  for (int64_t i = 0; i < count; ++i) {
    narrowed[i] = (float)values[i];
    misfits += !(fabsf(narrowed[i]) <= FLT_MAX);
  }
  return misfits == 0;
}

static bool take_queries(const struct matrix* matrix, struct operands* operands) {
  enum { most_columns = 16384 };
  if (matrix->rows < 1 || matrix->columns < 1 || matrix->columns > most_columns) return false;
  operands->queries = (halfnn_view){matrix->data, matrix->type, matrix->rows, matrix->columns};
  if (matrix->type == float64_values) return narrow(matrix, operands);
  return matrix->type != other_values && matrix->type != int64_values;
}

static void* target(int place, enum value_type type, const struct matrix* queries, int64_t k,
                    struct operands* operands) {
  struct matrix matrix;
  const bool fits =
      read_array(PyTuple_GetItem(operands->results, place), operands, &matrix, NULL) &&
      matrix.type == type && matrix.rows == queries->rows && matrix.columns == k &&
      (queries->is_vector || !matrix.is_vector);
  return fits ? matrix.data : NULL;
}

/// Takes over the reference to `pair`, which may be null.
static bool take_results(PyObject* pair, const struct matrix* queries, int64_t k,
                         struct operands* operands) {
  operands->results = pair;
  if (pair == NULL || PyTuple_Size(pair) != 2) return false;
  operands->ids = target(0, int64_values, queries, k, operands);
  if (operands->ids == NULL) return false;
  operands->distances = target(1, float32_values, queries, k, operands);
  const uintptr_t ids = (uintptr_t)operands->ids;
  const uintptr_t distances = (uintptr_t)operands->distances;
  const uintptr_t count = queries->rows * k;
  return distances != 0 &&
         (ids >= distances + count * sizeof(float) || distances >= ids + count * sizeof(int64_t));
}

/// A framework allocates on its current stream, so that must be the stream of the search.
static bool make_gpu_results(PyObject* maker, PyObject* given, const struct matrix* queries,
                             int64_t k, struct operands* operands) {
  if (maker == Py_None || !are_same(queries->stream, operands->stream)) return false;
  PyObject* made =
      queries->is_vector
          ? PyObject_CallFunction(maker, "OL", given, (long long)k)
          : PyObject_CallFunction(maker, "OLL", given, (long long)queries->rows, (long long)k);
  if (made == NULL) return false;
  operands->results = PyTuple_GetSlice(made, 0, 2);
  operands->ids = PyLong_AsVoidPtr(PyTuple_GetItem(made, 2));
  operands->distances = PyLong_AsVoidPtr(PyTuple_GetItem(made, 3));
  Py_DECREF(made);
  return operands->results != NULL && operands->ids != NULL && operands->distances != NULL;
}

static bool find_results(PyObject* out, PyObject* maker, PyObject* given,
                         const struct matrix* queries, int64_t k, struct operands* operands) {
  if (PyTuple_CheckExact(out)) return take_results(Py_NewRef(out), queries, k, operands);
  if (PyList_CheckExact(out)) return take_results(PyList_AsTuple(out), queries, k, operands);
  if (out != Py_None) return false;
  if (queries->gpu != in_host_memory) return make_gpu_results(maker, given, queries, k, operands);
  return take_results(make_numpy_results(queries, k), queries, k, operands);
}

bool gather_operands(PyObject* queries, PyObject* out, int64_t k, struct operands* operands) {
  struct matrix matrix;
  PyObject* maker = NULL;
  const bool is_gathered = read_array(queries, operands, &matrix, &maker) &&
                           take_queries(&matrix, operands) &&
                           find_results(out, maker, queries, &matrix, k, operands);
  Py_XDECREF(maker);
  return is_gathered;
}
