// Independent chains of multiply-adds on the host's widest vectors. peak.py compiles this for the machine at hand.

#if defined(__AVX512F__)
constexpr int kLanes = 16, kChains = 24;
#elif defined(__AVX__)
constexpr int kLanes = 8, kChains = 12;
#elif defined(__aarch64__)
constexpr int kLanes = 4, kChains = 24;
#else
constexpr int kLanes = 4, kChains = 12;
#endif

using Vector = float __attribute__((vector_size(kLanes * sizeof(float))));

extern "C" int multiply_adds_per_trip() { return kLanes * kChains; }

/// Chain `i` of each lane starts at `i`, and gains `step` squared on each trip. Returns the sum of all.
extern "C" double run_chains(long trips, float step) {
  Vector sums[kChains], steps = Vector{} + step;
  for (int i = 0; i < kChains; ++i) sums[i] = Vector{} + static_cast<float>(i);
  for (long trip = 0; trip < trips; ++trip) {
#pragma GCC unroll 24
    for (Vector& sum : sums) {
      // Hides the factor's value, so that no product is shared or hoisted.
#if defined(__aarch64__)
      asm volatile("" : "+w"(steps));
#else
      asm volatile("" : "+v"(steps));
#endif
      sum += steps * steps;
    }
  }
  double total = 0;
  for (const Vector& sum : sums) {
    for (int lane = 0; lane < kLanes; ++lane) total += sum[lane];
  }
  return total;
}
