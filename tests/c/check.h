// What the C programs share: assertions, sample vectors and an oracle. Each takes a device's name.
#pragma once

#include <halfnn/halfnn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 1000, QUERIES = 8, DIM = 5, LISTS = 8, K = 4, SKIPPED = 77 };

static uint8_t row_values[ROWS][DIM];
static float query_values[QUERIES][DIM];
static const halfnn_view rows = {row_values, HALFNN_U8, ROWS, DIM};
static const halfnn_view queries = {query_values, HALFNN_F32, QUERIES, DIM};
static const halfnn_search_options every_list = {.size = sizeof every_list, .recall = 1};
static halfnn_device device;

static inline void check(int holds, const char* text, const char* file, int line) {
  if (holds) return;
  fprintf(stderr, "%s:%d: %s is false; last error: %s\n", file, line, text, halfnn_last_error());
  exit(EXIT_FAILURE);
}

#define CHECK(condition) check((condition) != 0, #condition, __FILE__, __LINE__)
#define OK(call) CHECK((call) == HALFNN_OK)
#define FAILS(call, status, cause) CHECK((call) == (status) && strstr(halfnn_last_error(), cause))
#define REFUSED(call, cause) FAILS(call, HALFNN_INVALID_ARGUMENT, cause)

static inline halfnn_build_options sample_options(void) {
  const halfnn_build_options options = {
      .size = sizeof options, .metric = HALFNN_SQEUCLIDEAN, .device = device, .lists = LISTS};
  return options;
}

/// Fills the vectors and indexes the rows, or exits if the device is missing.
static inline halfnn_index* sample_index(const char* device_name) {
  srand(1);
  for (int j = 0; j < DIM; ++j) {
    for (int i = 0; i < ROWS; ++i) row_values[i][j] = (uint8_t)(rand() % 256);
    for (int i = 0; i < QUERIES; ++i) query_values[i][j] = (float)(rand() % 512) / 2;
  }
  OK(halfnn_parse_device(device_name, &device));
  const halfnn_build_options options = sample_options();
  halfnn_index* index = NULL;
  const halfnn_status status = halfnn_index_build(&rows, &options, &index);
  if (status == HALFNN_DEVICE && strstr(halfnn_last_error(), "cannot use cuda")) {
    fputs(halfnn_last_error(), stderr);
    exit(SKIPPED);
  }
  OK(status);
  return index;
}

static inline float true_distance(int query, int64_t row) {
  float sum = 0;
  for (int j = 0; j < DIM; ++j) {
    const float difference = query_values[query][j] - (float)row_values[row][j];
    sum += difference * difference;
  }
  return sum;
}

/// The hits must be the query's `count` nearest among the rows whose ids are multiples of `step`.
static inline void check_hits(int query, int step, const int64_t* ids, const float* distances,
                              int64_t count) {
  for (int64_t hit = 0; hit < count; ++hit) {
    CHECK(ids[hit] >= 0 && ids[hit] < ROWS && ids[hit] % step == 0);
    CHECK(distances[hit] == true_distance(query, ids[hit]));
    int64_t nearer = 0;
    for (int64_t row = 0; row < ROWS; row += step) {
      const float distance = true_distance(query, row);
      nearer += distance < distances[hit] || (distance == distances[hit] && row < ids[hit]);
    }
    CHECK(nearer == hit);
  }
}

static inline void check_search(const halfnn_index* index, const halfnn_search_options* options,
                                int step) {
  int64_t ids[QUERIES * K];
  float distances[QUERIES * K];
  OK(halfnn_index_search(index, &queries, K, options, ids, distances, QUERIES * K));
  for (int q = 0; q < QUERIES; ++q) check_hits(q, step, ids + q * K, distances + q * K, K);
}
