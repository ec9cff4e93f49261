// HPTT's C functions plan on every call. These keep the plan, so that only its run is timed.
#include <hptt.h>

static std::shared_ptr<hptt::Transpose<float>> plan;

// Plans a row-major permutation with HPTT's default method, in place of the plan before.
extern "C" void peer_plan(const float* src, float* dst, int rank, const int* shape, const int* axes,
                          int threads) {
  plan = hptt::create_plan(axes, rank, 1.0f, src, shape, nullptr, 0.0f, dst, nullptr, hptt::ESTIMATE,
                           threads, nullptr, /* useRowMajor = */ true);
}

extern "C" void peer_run() { plan->execute(); }
