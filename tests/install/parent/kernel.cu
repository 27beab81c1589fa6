#include <halfnn/scorer.cuh>

__global__ void score(const unsigned char* query, const __half2* centroid, int pairs, float* out) {
  *out = halfnn::device::squared_distance(query, centroid, pairs);
}
