// The batcher, and each thread's own last error.
#include <pthread.h>

#include "check.h"

static halfnn_batcher* batcher;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int busy_calls;

static int add_busy_calls(int count) {
  pthread_mutex_lock(&mutex);
  const int total = busy_calls += count;
  pthread_mutex_unlock(&mutex);
  return total;
}

static void* search_and_fail(void* values) {
  const int query = (int)((float(*)[DIM])values - query_values);
  const halfnn_view good = {values, HALFNN_F32, 1, DIM};
  const halfnn_view bad = {row_values, HALFNN_U8, 1, 100 + query};
  char cause[32];
  snprintf(cause, sizeof cause, "%d values", 100 + query);
  CHECK(strcmp(halfnn_last_error(), "") == 0);
  for (int i = 0; i < 50; ++i) {
    int64_t ids[K];
    float distances[K];
    REFUSED(halfnn_batcher_search(batcher, &bad, ids, distances, K), cause);
    OK(halfnn_batcher_search(batcher, &good, ids, distances, K));
    check_hits(query, 1, ids, distances, K);
    CHECK(strstr(halfnn_last_error(), cause));
  }
  return NULL;
}

static void* search_until_busy(void* values) {
  const halfnn_view query = {values, HALFNN_F32, 1, DIM};
  for (int i = 0; i < 100000 && add_busy_calls(0) == 0; ++i) {
    int64_t ids[ROWS];
    float distances[ROWS];
    const halfnn_status status = halfnn_batcher_search(batcher, &query, ids, distances, ROWS);
    CHECK(status == HALFNN_OK || status == HALFNN_BUSY);
    add_busy_calls(status == HALFNN_BUSY);
  }
  return NULL;
}

static void run_for_each_query(void* (*work)(void*)) {
  pthread_t threads[QUERIES];
  for (int q = 0; q < QUERIES; ++q) {
    CHECK(pthread_create(&threads[q], NULL, work, query_values[q]) == 0);
  }
  for (int q = 0; q < QUERIES; ++q) CHECK(pthread_join(threads[q], NULL) == 0);
  halfnn_batcher_free(batcher);
}

int main(int argc, char** argv) {
  halfnn_index* index = sample_index(argv[argc - 1]);
  OK(halfnn_batcher_create(index, K, &every_list, NULL, &batcher));
  run_for_each_query(search_and_fail);

  const halfnn_batcher_options options = {
      .size = sizeof options, .max_batch = 1, .max_pending = 1, .max_wait_us = HALFNN_NO_WAIT};
  OK(halfnn_batcher_create(index, ROWS, NULL, &options, &batcher));
  halfnn_index_free(index);  // The batcher keeps it alive.
  run_for_each_query(search_until_busy);
  CHECK(busy_calls > 0);
}
