// Indexes the points of a grid, searches it, changes it and saves it.
#include <halfnn/halfnn.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 64, DIM = 2, K = 2 };

static void check(halfnn_status status) {
  if (status == HALFNN_OK) return;
  fprintf(stderr, "error: %s\n", halfnn_last_error());
  exit(EXIT_FAILURE);
}

static void print_nearest(const halfnn_index* index, const halfnn_view* query) {
  const halfnn_search_options options = {.size = sizeof options, .recall = 1};
  int64_t ids[K];
  float distances[K];
  check(halfnn_index_search(index, query, K, &options, ids, distances, K));
  for (int i = 0; i < K; ++i) printf("id %lld at %g\n", (long long)ids[i], distances[i]);
}

int main(void) {
  static uint8_t grid[SIDE * SIDE][DIM];
  for (int i = 0; i < SIDE * SIDE; ++i) {
    grid[i][0] = (uint8_t)(i / SIDE);
    grid[i][1] = (uint8_t)(i % SIDE);
  }
  const halfnn_view rows = {grid, HALFNN_U8, SIDE * SIDE, DIM};
  halfnn_index* index;
  check(halfnn_index_build(&rows, NULL, &index));

  const float point[DIM] = {1, 2.25F};
  const halfnn_view query = {point, HALFNN_F32, 1, DIM};
  print_nearest(index, &query);

  const int64_t unwanted = 66;
  check(halfnn_index_remove(index, &unwanted, 1, NULL));
  check(halfnn_index_add(index, &query, NULL, NULL));
  print_nearest(index, &query);

  check(halfnn_index_save(index, "grid.hnn", NULL));
  halfnn_index_free(index);
  return 0;
}
