#include "cuda_interface.h"

#include "numpy_arrays.h"

enum { attribute, data, shape, strides, typestr, stream, mask, name_count };
static PyObject* names[name_count];

bool prepare_cuda_interface(void) {
  static const char* const texts[name_count] = {
      "__cuda_array_interface__", "data", "shape", "strides", "typestr", "stream", "mask"};
  for (int i = 0; i < name_count; ++i) {
    names[i] = PyUnicode_InternFromString(texts[i]);
    if (names[i] == NULL) return false;
  }
  return true;
}

/// Returns a borrowed reference, which is None for an entry that is missing.
static PyObject* entry(PyObject* interface, int name) {
  PyObject* value = PyDict_GetItem(interface, names[name]);
  return value == NULL ? Py_None : value;
}

/// Reads a tuple of one or two integers, and returns how many it holds, or 0 for anything else.
static int read_integers(PyObject* tuple, int64_t* integers) {
  const Py_ssize_t count = PyTuple_Check(tuple) ? PyTuple_Size(tuple) : 0;
  if (count > 2) return 0;
  for (Py_ssize_t i = 0; i < count; ++i) {
    PyObject* item = PyTuple_GetItem(tuple, i);
    int overflow = 0;
    if (!PyLong_Check(item)) return 0;
    integers[i] = PyLong_AsLongLongAndOverflow(item, &overflow);
    if (overflow != 0) return 0;
  }
  return (int)count;
}

/// Reads a little-endian type such as "<f4", and returns its bytes, or 0 for anything else.
static int read_type(PyObject* array, PyObject* given, struct matrix* matrix) {
  Py_ssize_t length = 0;
  const char* text = PyUnicode_Check(given) ? PyUnicode_AsUTF8AndSize(given, &length) : NULL;
  if (text == NULL || length != 3 || (text[0] != '<' && text[0] != '|')) return 0;
  const int item_bytes = text[2] - '0';
  matrix->type = type_of_array(array, text[1], item_bytes);
  return matrix->type == other_values ? 0 : item_bytes;
}

static bool read_layout(PyObject* interface, int item_bytes, bool for_writing,
                        struct matrix* matrix) {
  int64_t address_and_read_only[2];
  int64_t extents[2];
  int64_t steps[2];
  if (read_integers(entry(interface, data), address_and_read_only) != 2) return false;
  if (for_writing && address_and_read_only[1] != 0) return false;
  const int axes = read_integers(entry(interface, shape), extents);
  PyObject* given_steps = entry(interface, strides);
  if (given_steps != Py_None) {
    if (read_integers(given_steps, steps) != axes) return false;
    for (int i = 0; i < axes; ++i) {
      if (steps[i] % item_bytes != 0) return false;
      steps[i] /= item_bytes;
    }
  }
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the interface gives the address as an integer.
  return set_layout(matrix, (void*)address_and_read_only[0], item_bytes, axes, extents,
                    given_steps == Py_None ? NULL : steps);
}

static bool read_entries(PyObject* array, PyObject* interface, bool for_writing,
                         struct matrix* matrix) {
  if (!PyDict_Check(interface) || entry(interface, mask) != Py_None) return false;
  PyObject* handle = entry(interface, stream);
  if (!PyLong_Check(handle)) return false;
  matrix->stream = PyLong_AsVoidPtr(handle);
  if (matrix->stream == NULL) return false;
  const int item_bytes = read_type(array, entry(interface, typestr), matrix);
  return item_bytes != 0 && read_layout(interface, item_bytes, for_writing, matrix);
}

bool read_by_cuda_interface(struct locators locators, PyObject* array, bool for_writing,
                            struct matrix* matrix) {
  enum { device_ordinal = 9 };
  PyObject* interface = PyObject_GetAttr(array, names[attribute]);
  if (interface == NULL) return false;
  const bool is_plain = read_entries(array, interface, for_writing, matrix);
  Py_DECREF(interface);
  int current = 0;
  return is_plain &&
         locators.of_pointer(&matrix->gpu, device_ordinal, (uintptr_t)matrix->data) == 0 &&
         locators.of_thread(&current) == 0 && current == matrix->gpu;
}
