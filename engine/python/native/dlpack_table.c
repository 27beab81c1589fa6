#include "dlpack_table.h"

enum { on_cpu = 1, on_cuda = 2, pinned = 3, managed = 13 };

/// An array, as version 1 of DLPack describes it.
struct tensor {
  void* data;
  int32_t device_type;
  int32_t device;
  int32_t axes;
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;
  const int64_t* shape;
  const int64_t* strides;
  uint64_t byte_offset;
};

/// The package has checked the version, and that `describe` is there. The functions return 0, or
/// fail with a Python exception.
struct dlpack_table {
  uint32_t version[2];
  const void* older;
  const void* unused_functions[3];
  int (*describe)(void* array, struct tensor* tensor);
  int (*current_stream)(int32_t device_type, int32_t device, void** stream);
};

static enum value_type type_in(const struct tensor* tensor) {
  enum { bfloat = 4 };
  static const char kinds[] = {'i', 'u', 'f'};
  if (tensor->lanes != 1 || tensor->bits % 8 != 0) return other_values;
  if (tensor->code == bfloat && tensor->bits == 16) return bfloat16_values;
  if (tensor->code >= sizeof(kinds)) return other_values;
  return type_of(kinds[tensor->code], tensor->bits / 8);
}

bool read_by_table(const struct dlpack_table* table, PyObject* array, struct matrix* matrix) {
  struct tensor tensor;
  if (table->describe(array, &tensor) != 0 || tensor.data == NULL) return false;
  matrix->type = type_in(&tensor);
  if (!set_layout(matrix, (char*)tensor.data + tensor.byte_offset, tensor.bits / 8, tensor.axes,
                  tensor.shape, tensor.strides)) {
    return false;
  }
  if (tensor.device_type == on_cpu || tensor.device_type == pinned) return true;
  if (tensor.device_type != on_cuda && tensor.device_type != managed) return false;
  void* stream = NULL;
  if (table->current_stream(tensor.device_type, tensor.device, &stream) != 0) return false;
  matrix->gpu = tensor.device;
  matrix->stream = stream;
  return true;
}
