// Creating an index; auditing, measuring and tuning its recall; interrupting a call.
#include <time.h>

#include "check.h"

static float many_values[ROWS][DIM];
static const halfnn_view many = {many_values, HALFNN_F32, ROWS, DIM};

/// Returns the number of audits after a large search.
static int64_t audits_after_search(const halfnn_index* index) {
  static int64_t ids[ROWS * K];
  static float distances[ROWS * K];
  OK(halfnn_index_search(index, &many, K, NULL, ids, distances, ROWS * K));
  halfnn_info* info = NULL;
  OK(halfnn_index_info(index, &info));
  const int64_t count = info->audit_count;
  for (const halfnn_audit* audit = info->audits; audit != info->audits + count; ++audit) {
    int64_t probes = 0;
    OK(halfnn_index_probes_for(index, K, NULL, &probes));
    CHECK(audit->k == K && audit->recall == 0.95 && audit->probes == probes);
    CHECK(audit->measured >= 0.94 && audit->error < 0.01 && !audit->range && !audit->lists_only);
  }
  halfnn_info_free(info);
  return count;
}

static double measured(const halfnn_index* index, const halfnn_search_options* options) {
  halfnn_measurement* measurement = NULL;
  OK(halfnn_index_measure(index, &many, K, options, &measurement));
  const double recall = measurement->recall;
  CHECK(measurement->queries == ROWS && (measurement->error == 0) == (recall == 1));
  halfnn_measurement_free(measurement);
  return recall;
}

static int stop(void* context) {
  ++*(int*)context;
  return 1;
}

/// Makes a call last long enough for the interrupt check to be asked.
static int dawdle(void* context, const char* stage, double done) {
  (void)context, (void)stage, (void)done;
  for (const clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 10;) {
  }
  return 0;
}

int main(int argc, char** argv) {
  halfnn_index* index = sample_index(argv[argc - 1]);
  for (int i = 0; i < ROWS * DIM; ++i) many_values[i / DIM][i % DIM] = (float)(rand() % 256);
  CHECK(audits_after_search(index) == 1);
  const halfnn_search_options one_probe = {.size = sizeof one_probe, .probes = 1};
  CHECK(measured(index, &one_probe) < 0.9 && measured(index, &every_list) == 1);
  halfnn_index_free(index);

  halfnn_build_options options = sample_options();
  options.no_audit = 1;
  REFUSED(halfnn_index_create(0, &options, &index), "dimension");
  OK(halfnn_index_create(DIM, &options, &index));
  OK(halfnn_index_add(index, &rows, NULL, NULL));
  check_search(index, &every_list, 1);
  OK(halfnn_index_tune(index, &many, NULL));
  CHECK(audits_after_search(index) == 0 && measured(index, NULL) >= 0.95);

  int asked = 0;
  const halfnn_compact_options slow = {
      .size = sizeof slow, .retrain = 1, .progress = {dawdle, NULL}};
  OK(halfnn_set_interrupt_check(stop, &asked));
  FAILS(halfnn_index_compact(index, &slow), HALFNN_CANCELLED, "interrupted");
  OK(halfnn_set_interrupt_check(NULL, NULL));
  CHECK(asked == 1);
  check_search(index, &every_list, 1);
  halfnn_index_free(index);
}
