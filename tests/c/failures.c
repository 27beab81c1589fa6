// Each kind of failure has its status and a message, and leaves the index as it was.
#include "check.h"

static int64_t ids[QUERIES * K];
static float distances[QUERIES * K];

static halfnn_status search(const halfnn_index* index, halfnn_view view) {
  return halfnn_index_search(index, &view, K, NULL, ids, distances, QUERIES * K);
}

static void null_pointers(halfnn_index* index) {
  halfnn_index* made = index;
  REFUSED(halfnn_index_build(NULL, NULL, &made), "rows is a null pointer");
  CHECK(made == NULL);
  REFUSED(halfnn_index_build(&rows, NULL, NULL), "result is a null pointer");
  REFUSED(halfnn_index_save(index, NULL, NULL), "path is a null pointer");
  REFUSED(search(NULL, queries), "handle is a null pointer");
  REFUSED(search(index, (halfnn_view){NULL, HALFNN_U8, 1, DIM}), "null pointer");
  REFUSED(halfnn_index_search(index, &queries, 1, NULL, NULL, distances, QUERIES), "ids is a null");
  REFUSED(halfnn_index_remove(index, NULL, 1, NULL), "ids is a null pointer");
  halfnn_filter* filter = NULL;
  REFUSED(halfnn_index_prepare(index, NULL, &filter), "filter is a null pointer");
  halfnn_index_free(NULL);
  halfnn_info_free(NULL);
  halfnn_ids_free(NULL);
  halfnn_filter_free(NULL);
  halfnn_range_hits_free(NULL);
  halfnn_batcher_free(NULL);
  halfnn_pinned_free(NULL);
}

static void wrong_numbers(halfnn_index* index) {
  REFUSED(search(index, (halfnn_view){query_values, 0, 1, DIM}), "element type is 0");
  REFUSED(search(index, (halfnn_view){query_values, 256 + HALFNN_U8, 1, DIM}), "type is 257");
  REFUSED(search(index, (halfnn_view){query_values, HALFNN_F32, 1, 3}), "3 values");
  REFUSED(search(index, (halfnn_view){query_values, HALFNN_F32, -1, DIM}), "-1");
  REFUSED(halfnn_index_search(index, &queries, 0, NULL, ids, distances, 1), "k is 0");
  REFUSED(halfnn_index_search(index, &queries, K, NULL, ids, distances, QUERIES * K - 1), "31");
  REFUSED(halfnn_index_remove(index, ids, -1, NULL), "-1 values");
  REFUSED(halfnn_index_fetch(index, ids, 2, distances, 2 * DIM - 1), "room for 9 values");

  halfnn_index* made = NULL;
  halfnn_build_options options = {.size = sizeof options, .metric = 5};
  REFUSED(halfnn_index_build(&rows, &options, &made), "metric is 5");
  options = (halfnn_build_options){.size = sizeof options, .ids = ids, .id_count = 3};
  REFUSED(halfnn_index_build(&rows, &options, &made), "3 ids");
}

static void overwrite(const char* path, long offset) {
  FILE* file = fopen(path, "r+b");
  CHECK(file != NULL && fseek(file, offset, SEEK_SET) == 0 && fputc(99, file) == 99);
  CHECK(fclose(file) == 0);
}

static void bad_files(const halfnn_index* index) {
  halfnn_index* opened = NULL;
  FAILS(halfnn_index_open("absent.hnn", NULL, &opened), HALFNN_IO, "absent.hnn");
  FAILS(halfnn_index_save(index, "absent/rows.hnn", NULL), HALFNN_IO, "absent/rows.hnn");
  OK(halfnn_index_save(index, "rows.hnn", NULL));
  overwrite("rows.hnn", 8);  // The format's version.
  FAILS(halfnn_index_open("rows.hnn", NULL, &opened), HALFNN_NEWER_INDEX, "99");
  overwrite("rows.hnn", 0);
  FAILS(halfnn_index_open("rows.hnn", NULL, &opened), HALFNN_CORRUPT_INDEX, "rows.hnn");
  int is_index = 1;
  OK(halfnn_is_index_file("rows.hnn", &is_index));
  CHECK(is_index == 0);
}

static void other_statuses(halfnn_index* index) {
  const float values[2][DIM] = {{0}, {NAN}};
  const halfnn_view bad = {values, HALFNN_F32, 2, DIM};
  FAILS(halfnn_index_add(index, &bad, NULL, NULL), HALFNN_BAD_VALUE, "row 1");

  const int64_t absent = 4321;
  FAILS(halfnn_index_fetch(index, &absent, 1, distances, DIM), HALFNN_NOT_FOUND, "4321");

  const halfnn_range_options capped = {.size = sizeof capped, .max_results = 17};
  halfnn_range_hits* hits = NULL;
  FAILS(halfnn_index_range_search(index, &queries, 1e9F, &capped, &hits), HALFNN_TOO_MANY_RESULTS,
        "17");

  const halfnn_build_options far = {.size = sizeof far, .device = {HALFNN_CUDA, 999}};
  halfnn_index* made = NULL;
  FAILS(halfnn_index_build(&rows, &far, &made), HALFNN_DEVICE, "cuda");

  void* memory = NULL;
  FAILS(halfnn_pinned_alloc(SIZE_MAX, &memory), HALFNN_OUT_OF_MEMORY, "memory");
}

int main(int argc, char** argv) {
  CHECK(strcmp(halfnn_last_error(), "") == 0);
  halfnn_index* index = sample_index(argv[argc - 1]);
  null_pointers(index);
  wrong_numbers(index);
  bad_files(index);
  other_statuses(index);
  check_search(index, &every_list, 1);
  halfnn_index_free(index);
}
