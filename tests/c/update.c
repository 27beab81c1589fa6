// Adding, replacing, removing and compacting; saving and opening; describing.
#include "check.h"

static void add_and_replace(halfnn_index* index) {
  int64_t added[QUERIES];
  OK(halfnn_index_add(index, &queries, NULL, added));
  for (int q = 0; q < QUERIES; ++q) CHECK(added[q] == ROWS + q);
  float fetched[QUERIES][DIM];
  OK(halfnn_index_fetch(index, added, QUERIES, fetched[0], QUERIES * DIM));
  for (int q = 0; q < QUERIES; ++q) CHECK(fetched[q][DIM - 1] == query_values[q][DIM - 1]);

  const uint16_t halves[DIM] = {0xB800};  // -0.5
  const halfnn_view row = {halves, HALFNN_F16, 1, DIM};
  halfnn_add_options options = {.size = sizeof options, .ids = added, .id_count = 1};
  REFUSED(halfnn_index_add(index, &row, &options, NULL), "1000");
  options.upsert = 1;
  OK(halfnn_index_add(index, &row, &options, NULL));
  OK(halfnn_index_fetch(index, added, 1, fetched[0], DIM));
  CHECK(fetched[0][0] == -0.5F);

  const uint16_t bfloats[DIM] = {0xBE80};  // -0.25
  OK(halfnn_index_add(index, &(halfnn_view){bfloats, HALFNN_BF16, 1, DIM}, &options, NULL));
  OK(halfnn_index_fetch(index, added, 1, fetched[0], DIM));
  CHECK(fetched[0][0] == -0.25F);

  int64_t id_then_count = ROWS;
  OK(halfnn_index_remove(index, &id_then_count, 1, &id_then_count));
  CHECK(id_then_count == 1);
  OK(halfnn_index_remove(index, added, QUERIES, NULL));
  check_search(index, &every_list, 1);
}

static void remove_odd_rows(halfnn_index* index) {
  static int64_t odd[ROWS];
  for (int i = 0; i < ROWS; ++i) odd[i] = 2 * i + 1;
  int64_t removed = 0;
  OK(halfnn_index_remove(index, odd, ROWS, &removed));
  CHECK(removed == ROWS / 2);
}

static void check_even_rows(const halfnn_index* index) {
  check_search(index, &every_list, 2);
  int64_t size = 0, dim = 0;
  OK(halfnn_index_size(index, &size));
  OK(halfnn_index_dim(index, &dim));
  CHECK(size == ROWS / 2 && dim == DIM);
  for (int id = 0; id < 4; ++id) {
    int found = -1;
    OK(halfnn_index_contains(index, id, &found));
    CHECK(found == (id % 2 == 0));
  }
  halfnn_ids* all = NULL;
  OK(halfnn_index_ids(index, &all));
  CHECK(all->count == size);
  for (int64_t i = 0; i < size; ++i) CHECK(all->ids[i] == 2 * i);
  halfnn_ids_free(all);
}

static void check_description(const halfnn_info* info) {
  CHECK(info->kind == HALFNN_IVF_FLAT && info->metric == HALFNN_SQEUCLIDEAN);
  CHECK(info->storage == HALFNN_U8 && info->rows == ROWS / 2 && info->dim == DIM);
  CHECK(info->lists == 3 && info->shortest_list <= ROWS / 6 && info->longest_list > ROWS / 6);
  CHECK(info->next_id == ROWS + QUERIES && info->removed_rows == 0);
}

static void save_and_open(const halfnn_index* index) {
  OK(halfnn_index_save(index, "even.hnn", NULL));
  int is_index = 0;
  OK(halfnn_is_index_file("even.hnn", &is_index));
  CHECK(is_index == 1);
  halfnn_info* info = NULL;
  OK(halfnn_inspect("even.hnn", &info));
  check_description(info);
  CHECK(info->device.type == 0 && info->device_name[0] == '\0');
  halfnn_info_free(info);

  const halfnn_open_options options = {.size = sizeof options, .device = device, .threads = 1};
  halfnn_index* opened = NULL;
  OK(halfnn_index_open("even.hnn", &options, &opened));
  check_even_rows(opened);
  OK(halfnn_index_info(opened, &info));
  halfnn_index_free(opened);
  check_description(info);
  CHECK(info->device.type == device.type && info->device_name[0] == 'c' && info->memory_bytes > 0);
  halfnn_info_free(info);
}

static void build_with_ids(void) {
  const int8_t values[2] = {-128, 127};
  const int64_t ids[2] = {INT64_C(1) << 62, 7};
  const halfnn_view two = {values, HALFNN_I8, 2, 1};
  const halfnn_build_options options = {.size = sizeof options,
                                        .metric = HALFNN_IP,
                                        .kind = HALFNN_EXACT,
                                        .storage = HALFNN_F32,
                                        .device = device,
                                        .ids = ids,
                                        .id_count = 2};
  halfnn_index* index = NULL;
  OK(halfnn_index_build(&two, &options, &index));
  int64_t found[2];
  float distances[2];
  OK(halfnn_index_search(index, &two, 1, NULL, found, distances, 2));
  CHECK(found[0] == ids[0] && found[1] == 7 && distances[0] == -16384 && distances[1] == -16129);
  halfnn_index_free(index);
}

int main(int argc, char** argv) {
  halfnn_index* index = sample_index(argv[argc - 1]);
  add_and_replace(index);
  remove_odd_rows(index);
  check_even_rows(index);
  OK(halfnn_index_compact(index, NULL));
  check_even_rows(index);
  const halfnn_compact_options retrained = {.size = sizeof retrained, .lists = 3};
  OK(halfnn_index_compact(index, &retrained));
  save_and_open(index);
  halfnn_index_free(index);
  build_with_ids();
}
