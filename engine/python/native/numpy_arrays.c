#include "numpy_arrays.h"

/// What the capsule of `__array_struct__` points to, as numpy's array interface defines it.
struct array {
  int two;
  int axes;
  char kind;
  int item_bytes;
  int flags;
  const int64_t* shape;
  const int64_t* strides;
  void* data;
};
_Static_assert(sizeof(intptr_t) == sizeof(int64_t), "numpy's extents are as wide as a pointer");

enum { row_major = 0x1, aligned = 0x100, native_order = 0x200, writable = 0x400 };

static PyObject* ndarray;
static PyObject* empty;
static PyObject* int64_type;
static PyObject* float32_type;
static PyObject* interface_name;
static PyObject* dtype_name;
static PyObject* bfloat16_type;  ///< This is null until an array of that type has been seen.

bool import_numpy(void) {
  PyObject* numpy = PyImport_ImportModule("numpy");
  if (numpy == NULL) return false;
  const bool found = (ndarray = PyObject_GetAttrString(numpy, "ndarray")) != NULL &&
                     (empty = PyObject_GetAttrString(numpy, "empty")) != NULL &&
                     (int64_type = PyObject_CallMethod(numpy, "dtype", "s", "i8")) != NULL &&
                     (float32_type = PyObject_CallMethod(numpy, "dtype", "s", "f4")) != NULL &&
                     (interface_name = PyUnicode_InternFromString("__array_struct__")) != NULL &&
                     (dtype_name = PyUnicode_InternFromString("dtype")) != NULL;
  Py_DECREF(numpy);
  return found;
}

bool is_numpy_array(PyObject* given) { return (PyObject*)Py_TYPE(given) == ndarray; }

/// numpy takes microseconds to name a type, so the answer is remembered.
static bool is_bfloat16(PyObject* dtype) {
  if (dtype == bfloat16_type) return true;
  PyObject* name = PyObject_Str(dtype);
  const bool is_named_so = name != NULL && PyUnicode_CompareWithASCIIString(name, "bfloat16") == 0;
  Py_XDECREF(name);
  if (is_named_so && bfloat16_type == NULL) bfloat16_type = Py_NewRef(dtype);
  return is_named_so;
}

enum value_type type_of_array(PyObject* array, char kind, int item_bytes) {
  if (kind != 'V' || item_bytes != 2) return type_of(kind, item_bytes);
  PyObject* dtype = PyObject_GetAttr(array, dtype_name);
  const bool found = dtype != NULL && is_bfloat16(dtype);
  Py_XDECREF(dtype);
  return found ? bfloat16_values : other_values;
}

bool read_numpy_array(PyObject* array, bool for_writing, struct matrix* matrix) {
  PyObject* capsule = PyObject_GetAttr(array, interface_name);
  if (capsule == NULL) return false;
  const struct array* found = PyCapsule_GetPointer(capsule, NULL);
  const int flags = row_major | aligned | native_order | (for_writing ? writable : 0);
  const bool is_plain =
      found != NULL && (found->flags & flags) == flags &&
      set_layout(matrix, found->data, found->item_bytes, found->axes, found->shape, NULL);
  if (is_plain) matrix->type = type_of_array(array, found->kind, found->item_bytes);
  Py_DECREF(capsule);
  return is_plain && matrix->type != other_values;
}

PyObject* make_numpy_results(const struct matrix* queries, int64_t k) {
  PyObject* shape = queries->is_vector
                        ? PyLong_FromLongLong(k)
                        : Py_BuildValue("LL", (long long)queries->rows, (long long)k);
  if (shape == NULL) return NULL;
  PyObject* ids = PyObject_CallFunctionObjArgs(empty, shape, int64_type, NULL);
  PyObject* distances = ids ? PyObject_CallFunctionObjArgs(empty, shape, float32_type, NULL) : NULL;
  PyObject* pair = distances ? PyTuple_Pack(2, ids, distances) : NULL;
  Py_DECREF(shape);
  Py_XDECREF(ids);
  Py_XDECREF(distances);
  return pair;
}
