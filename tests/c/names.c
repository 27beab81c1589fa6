// Each constant has the name that the command line gives it.
#include "check.h"

#define NAMED(parse, name_of, constant, text)                 \
  do {                                                        \
    int32_t parsed = -1;                                      \
    const char* name = "";                                    \
    OK(parse(text, &parsed));                                 \
    OK(name_of(constant, &name));                             \
    CHECK(parsed == (constant) && strcmp(name, (text)) == 0); \
  } while (0)

int main(void) {
  NAMED(halfnn_parse_storage, halfnn_element_name, HALFNN_U8, "u8");
  NAMED(halfnn_parse_storage, halfnn_element_name, HALFNN_I8, "i8");
  NAMED(halfnn_parse_storage, halfnn_element_name, HALFNN_F16, "f16");
  NAMED(halfnn_parse_storage, halfnn_element_name, HALFNN_F32, "f32");
  NAMED(halfnn_parse_storage, halfnn_element_name, HALFNN_BF16, "bf16");
  CHECK(HALFNN_BF16 == 5);
  NAMED(halfnn_parse_metric, halfnn_metric_name, HALFNN_EUCLIDEAN, "euclidean");
  NAMED(halfnn_parse_metric, halfnn_metric_name, HALFNN_SQEUCLIDEAN, "sqeuclidean");
  NAMED(halfnn_parse_metric, halfnn_metric_name, HALFNN_COSINE, "cosine");
  NAMED(halfnn_parse_metric, halfnn_metric_name, HALFNN_IP, "ip");
  NAMED(halfnn_parse_kind, halfnn_kind_name, HALFNN_KIND_AUTO, "auto");
  NAMED(halfnn_parse_kind, halfnn_kind_name, HALFNN_EXACT, "exact");
  NAMED(halfnn_parse_kind, halfnn_kind_name, HALFNN_IVF_FLAT, "ivf-flat");
  NAMED(halfnn_parse_kind, halfnn_kind_name, HALFNN_IVF_PQ, "ivf-pq");
  NAMED(halfnn_parse_originals, halfnn_originals_name, HALFNN_ORIGINALS_AUTO, "auto");
  NAMED(halfnn_parse_originals, halfnn_originals_name, HALFNN_ORIGINALS_DEVICE, "device");
  NAMED(halfnn_parse_originals, halfnn_originals_name, HALFNN_ORIGINALS_HOST, "host");
  NAMED(halfnn_parse_originals, halfnn_originals_name, HALFNN_ORIGINALS_FILE, "file");
  NAMED(halfnn_parse_originals, halfnn_originals_name, HALFNN_ORIGINALS_DROPPED, "dropped");

  halfnn_element storage = HALFNN_F32;
  OK(halfnn_parse_storage("auto", &storage));
  CHECK(storage == HALFNN_STORAGE_AUTO);
  REFUSED(halfnn_parse_storage("half", &storage), "u8, i8, f16, f32");

  OK(halfnn_parse_device("cuda:3", &device));
  CHECK(device.type == HALFNN_CUDA && device.ordinal == 3);
  OK(halfnn_parse_device("cpu", &device));
  CHECK(device.type == HALFNN_CPU);
  OK(halfnn_parse_device("auto", &device));
  CHECK(device.type == HALFNN_DEVICE_AUTO);

  CHECK(strcmp(halfnn_version(), PACKAGE_VERSION) == 0);
}
