// Searches, filters and range searches equal the oracle.
#include "check.h"

static void effort(const halfnn_index* index) {
  halfnn_search_options options;
  HALFNN_INIT(options);
  options.probes = LISTS;
  check_search(index, &options, 1);
  check_search(index, &every_list, 1);

  halfnn_info* info = NULL;
  OK(halfnn_index_info(index, &info));
  CHECK(info->effort_count > 0);
  for (int64_t i = 0; i < info->effort_count; ++i) {
    int64_t probes = 0;
    options.probes = 0;
    options.recall = info->efforts[i].recall;
    OK(halfnn_index_probes_for(index, info->efforts[i].k, &options, &probes));
    CHECK(probes == info->efforts[i].probes);
  }
  halfnn_info_free(info);
}

static void filters(const halfnn_index* index) {
  static int64_t tenths[ROWS / 10];
  static uint8_t thirds[ROWS];
  for (int i = 0; i < ROWS; ++i) thirds[i] = i % 3 == 0 ? 200 : 0;
  for (int i = 0; i < ROWS / 10; ++i) tenths[i] = i * 10;
  halfnn_filter *by_ids, *by_mask, *prepared, *none;
  OK(halfnn_filter_of_ids(tenths, ROWS / 10, &by_ids));
  OK(halfnn_filter_of_mask(thirds, ROWS, &by_mask));
  OK(halfnn_filter_of_ids(NULL, 0, &none));
  memset(thirds, 0, sizeof thirds);  // The filter has its own copy.

  halfnn_search_options options = every_list;
  options.filter = by_ids;
  check_search(index, &options, 10);
  options.filter = by_mask;
  check_search(index, &options, 3);
  OK(halfnn_index_prepare(index, by_mask, &prepared));
  halfnn_filter_free(by_mask);
  options.filter = prepared;
  check_search(index, &options, 3);

  int64_t ids[QUERIES];
  float distances[QUERIES];
  options.filter = none;
  OK(halfnn_index_search(index, &queries, 1, &options, ids, distances, QUERIES));
  for (int q = 0; q < QUERIES; ++q) CHECK(ids[q] == -1 && distances[q] == INFINITY);
  halfnn_filter_free(by_ids);
  halfnn_filter_free(prepared);
  halfnn_filter_free(none);
}

static void range(const halfnn_index* index, int64_t limit) {
  const float radius = 8000;
  const halfnn_range_options options = {.size = sizeof options, .recall = 1, .limit = limit};
  halfnn_range_hits* hits = NULL;
  OK(halfnn_index_range_search(index, &queries, radius, &options, &hits));
  CHECK(hits->queries == QUERIES && hits->count > QUERIES);
  CHECK(hits->offsets[0] == 0 && hits->offsets[QUERIES] == hits->count);
  for (int q = 0; q < QUERIES; ++q) {
    int64_t inside = 0;
    for (int row = 0; row < ROWS; ++row) inside += true_distance(q, row) <= radius;
    if (limit != 0 && inside > limit) inside = limit;
    const int64_t first = hits->offsets[q];
    CHECK(hits->offsets[q + 1] - first == inside);
    check_hits(q, 1, hits->ids + first, hits->distances + first, inside);
  }
  halfnn_range_hits_free(hits);
}

static void pinned_buffers(const halfnn_index* index) {
  void *ids, *distances;
  OK(halfnn_pinned_alloc(sizeof(int64_t) * QUERIES * K, &ids));
  OK(halfnn_pinned_alloc(sizeof(float) * QUERIES * K, &distances));
  OK(halfnn_index_search(index, &queries, K, &every_list, ids, distances, QUERIES * K));
  check_hits(0, 1, ids, distances, K);
  halfnn_pinned_free(ids);
  halfnn_pinned_free(distances);
}

int main(int argc, char** argv) {
  halfnn_index* index = sample_index(argv[argc - 1]);
  effort(index);
  filters(index);
  range(index, 0);
  range(index, 2);
  pinned_buffers(index);
  halfnn_index_free(index);
}
