#include "routes.h"

/// A program uses few types of arrays, so the latest are kept in a ring and searched in order. The
/// ring holds a reference to each type, so that no other can take its address.
enum { kept_count = 16 };
static struct kept {
  PyObject* type;
  struct route route;
} ring[kept_count];
static int oldest;
static PyObject* source;

/// Releasing an object can run Python code, so the ring is put in order first.
static void replace(struct kept* place, struct kept entry) {
  const struct kept old = *place;
  *place = entry;
  Py_XDECREF(old.type);
  Py_XDECREF(old.route.make_results);
}

bool set_route_source(PyObject* decide) {
  source = Py_NewRef(decide);
  for (int i = 0; i < kept_count; ++i) replace(&ring[i], (struct kept){0});
  return prepare_cuda_interface();
}

static bool ask_for_route(PyObject* type, struct route* route) {
  PyObject* fields = PyObject_CallFunctionObjArgs(source, type, NULL);
  if (fields == NULL) return false;
  PyObject* addresses[3];
  const bool is_read =
      PyArg_ParseTuple(fields, "OOOppO", &addresses[0], &addresses[1], &addresses[2],
                       &route->has_current_stream, &route->is_torch, &route->make_results);
  if (is_read) {
    struct locators* locators = &route->locators;
    route->table = PyLong_AsVoidPtr(addresses[0]);
    locators->of_pointer = (__typeof__(locators->of_pointer))PyLong_AsVoidPtr(addresses[1]);
    locators->of_thread = (__typeof__(locators->of_thread))PyLong_AsVoidPtr(addresses[2]);
    Py_INCREF(route->make_results);
  }
  Py_DECREF(fields);
  return is_read;
}

bool find_route(PyObject* array, struct route* route) {
  PyObject* type = (PyObject*)Py_TYPE(array);
  for (int i = 0; i < kept_count; ++i) {
    if (ring[i].type != type) continue;
    *route = ring[i].route;
    Py_INCREF(route->make_results);
    return true;
  }
  if (!ask_for_route(type, route)) return false;
  Py_INCREF(route->make_results);
  struct kept* place = &ring[oldest];
  oldest = (oldest + 1) % kept_count;
  replace(place, (struct kept){Py_NewRef(type), *route});
  return true;
}
