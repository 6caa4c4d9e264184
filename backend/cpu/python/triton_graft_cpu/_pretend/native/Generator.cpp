//===- Generator.cpp - The GPU's random number generators -----------------===//

#include "Gpu.h"

#include <ATen/EmptyTensor.h>

#include <cstring>
#include <memory>

namespace graft::pretend {
namespace {

/// Its state is that of CUDA's, a seed and an offset, which libraries pass to
/// their kernels.
struct GpuGenerator final : c10::GeneratorImpl {
  GpuGenerator()
      : GeneratorImpl(kGpu, c10::DispatchKeySet(c10::DispatchKey::CUDA)) {}

  void set_current_seed(uint64_t seed) override { *state = {seed, 0}; }
  uint64_t current_seed() const override { return state->seed; }
  uint64_t get_offset() const override { return state->offset; }

  void set_offset(uint64_t offset) override {
    TORCH_CHECK(offset % 4 == 0, "offset must be a multiple of 4");
    state->offset = offset;
  }

  uint64_t seed() override {
    set_current_seed(c10::detail::getNonDeterministicRandom(true));
    return state->seed;
  }

  void set_state(const c10::TensorImpl &bytes) override {
    at::detail::check_rng_state(bytes);
    size_t size = bytes.numel();
    TORCH_CHECK(size == sizeof(State) || size == sizeof(state->seed),
                "RNG state is wrong size");
    State given{};
    std::memcpy(&given, bytes.data(), size);
    set_offset(given.offset);
    state->seed = given.seed;
  }

  c10::intrusive_ptr<c10::TensorImpl> get_state() const override {
    at::TensorBase bytes = at::detail::empty_cpu({sizeof(State)}, at::kByte);
    std::memcpy(bytes.mutable_data_ptr(), state.get(), sizeof(State));
    return bytes.getIntrusivePtr();
  }

  // With these two, several generators share one state.
  void
  graphsafe_set_state(const c10::intrusive_ptr<GeneratorImpl> &other) override {
    TORCH_CHECK(other->device().is_cuda(), "Expected a CUDA generator");
    state = static_cast<GpuGenerator &>(*other).state;
  }
  c10::intrusive_ptr<GeneratorImpl> graphsafe_get_state() const override {
    auto twin = c10::make_intrusive<GpuGenerator>();
    twin->state = state;
    return twin;
  }

  GpuGenerator *clone_impl() const override {
    auto *copy = new GpuGenerator;
    *copy->state = *state;
    return copy;
  }

  struct State {
    uint64_t seed, offset;
  };
  std::shared_ptr<State> state =
      std::make_shared<State>(State{c10::default_rng_seed_val, 0});
};

const at::Generator *chosenDefault;

/// SplitMix64's. The host's generator reads only the low half of its seed.
uint64_t scramble(uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

} // namespace

at::Generator makeGenerator() { return at::make_generator<GpuGenerator>(); }

const at::Generator &defaultGenerator() { return *chosenDefault; }

/// Python makes the default one, so that `torch.cuda` can hold it too.
extern "C" void graftSetDefaultGenerator(c10::GeneratorImpl *generator) {
  chosenDefault = new at::Generator(
      c10::intrusive_ptr<c10::GeneratorImpl>::reclaim_copy(generator));
}

uint64_t nextSeed(const at::Generator &generator) {
  TORCH_CHECK(generator.device().is_cuda(),
              "Expected a 'cuda' device type for generator but found '",
              generator.device().type(), "'");
  c10::GeneratorImpl *state = generator.unsafeGetGeneratorImpl();
  std::lock_guard lock(state->mutex_);
  state->set_offset(state->get_offset() + 4);
  return scramble(scramble(state->current_seed()) + state->get_offset());
}

} // namespace graft::pretend
