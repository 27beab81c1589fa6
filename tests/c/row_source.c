// Building from a callback.
#include "check.h"

/// Gives the sample's rows as floats, and returns what `context` points to.
static int read_rows(void* context, int64_t first, int64_t count, void* to) {
  CHECK(first >= 0 && count >= 0 && first + count <= ROWS);
  float* values = to;
  for (int64_t i = 0; i < count * DIM; ++i) values[i] = row_values[first + i / DIM][i % DIM];
  return *(const int*)context;
}

static void check_same_file(const halfnn_index* one, const halfnn_index* other) {
  OK(halfnn_index_save(one, "one.hnn", NULL));
  OK(halfnn_index_save(other, "other.hnn", NULL));
  FILE* files[2] = {fopen("one.hnn", "rb"), fopen("other.hnn", "rb")};
  CHECK(files[0] != NULL && files[1] != NULL);
  for (int byte = 0; byte != EOF;) {
    byte = fgetc(files[0]);
    CHECK(byte == fgetc(files[1]));
  }
  CHECK(fclose(files[0]) == 0 && fclose(files[1]) == 0);
}

int main(int argc, char** argv) {
  halfnn_index* from_view = sample_index(argv[argc - 1]);
  const halfnn_build_options options = sample_options();
  int result = 0;
  halfnn_row_source source = {HALFNN_F32, ROWS, DIM, read_rows, &result};
  halfnn_index* index = NULL;
  OK(halfnn_index_build_from(&source, &options, &index));
  check_same_file(index, from_view);
  halfnn_index_free(index);
  halfnn_index_free(from_view);

  result = 42;
  FAILS(halfnn_index_build_from(&source, &options, &index), HALFNN_CANCELLED, "returned 42");
  CHECK(index == NULL);
  source.rows = -1;
  REFUSED(halfnn_index_build_from(&source, &options, &index), "-1");
  source.read = NULL;
  REFUSED(halfnn_index_build_from(&source, &options, &index), "read is a null pointer");
  REFUSED(halfnn_index_build_from(NULL, &options, &index), "rows is a null pointer");
}
