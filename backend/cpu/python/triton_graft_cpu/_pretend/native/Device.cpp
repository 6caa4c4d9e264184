//===- Device.cpp - The device, with its streams and events ---------------===//
//
// All work is done by the time that its call returns, so a stream is only a
// number and an event is only a time.
//
//===----------------------------------------------------------------------===//

#include "Gpu.h"

#include <ATen/Context.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include <atomic>
#include <chrono>
#include <new>

namespace graft::pretend {
namespace {

using Clock = std::chrono::steady_clock;

thread_local c10::StreamId currentStream = 0;

c10::Stream streamOf(c10::Device device, c10::StreamId id) {
  checkIndex(device.index());
  return c10::Stream(c10::Stream::UNSAFE, kGpu, id);
}

struct Guard final : c10::impl::DeviceGuardImplInterface {
  c10::DeviceType type() const override { return c10::kCUDA; }
  c10::DeviceIndex deviceCount() const noexcept override { return 1; }
  c10::Device getDevice() const override { return kGpu; }
  void setDevice(c10::Device to) const override { checkIndex(to.index()); }
  void uncheckedSetDevice(c10::Device) const noexcept override {}
  void synchronizeDevice(c10::DeviceIndex at) const override { checkIndex(at); }
  c10::Device exchangeDevice(c10::Device to) const override {
    setDevice(to);
    return kGpu;
  }

  c10::Stream getStream(c10::Device device) const override {
    return streamOf(device, currentStream);
  }
  c10::Stream getDefaultStream(c10::Device device) const override {
    return streamOf(device, 0);
  }
  c10::Stream getNewStream(c10::Device device, int) const override {
    static std::atomic<c10::StreamId> made;
    return streamOf(device, ++made);
  }
  c10::Stream getStreamFromGlobalPool(c10::Device device, bool) const override {
    return getNewStream(device, 0);
  }
  c10::Stream exchangeStream(c10::Stream to) const noexcept override {
    return c10::Stream(c10::Stream::UNSAFE, kGpu,
                       std::exchange(currentStream, to.id()));
  }
  bool queryStream(const c10::Stream &) const override { return true; }
  void synchronizeStream(const c10::Stream &) const override {}
  // Older releases have no such method to override.
  void waitStream(const c10::Stream &, const c10::Stream &) const {}

  void record(void **event, const c10::Stream &, c10::DeviceIndex,
              c10::EventFlag) const override {
    destroyEvent(*event, 0);
    *event = new Clock::time_point(Clock::now());
  }
  void destroyEvent(void *event, c10::DeviceIndex) const noexcept override {
    delete static_cast<Clock::time_point *>(event);
  }
  void block(void *, const c10::Stream &) const override {}
  bool queryEvent(void *) const override { return true; }
  void synchronizeEvent(void *) const override {}
  double elapsedTime(void *start, void *end, c10::DeviceIndex) const override {
    TORCH_CHECK(
        start && end,
        "Both events must be recorded before calculating elapsed time.");
    auto time = *static_cast<Clock::time_point *>(end) -
                *static_cast<Clock::time_point *>(start);
    return std::chrono::duration<double, std::milli>(time).count();
  }
};

/// It denies having cuDNN and NVIDIA's other libraries, as its base does.
struct Hooks final : at::CUDAHooksInterface {
  void init() const override {}
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasCUDA() const override { return true; }
  bool hasPrimaryContext(c10::DeviceIndex) const override { return true; }
  std::string showConfig() const override { return "  - A pretended GPU\n"; }
  int getNumGPUs() const override { return 1; }
  c10::DeviceIndex deviceCount() const override { return 1; }
  c10::DeviceIndex current_device() const override { return 0; }
  c10::DeviceIndex getCurrentDevice() const override { return 0; }
  c10::Device getDeviceFromPtr(void *) const override { return kGpu; }
  void deviceSynchronize(c10::DeviceIndex at) const override { checkIndex(at); }

  bool isPinnedPtr(const void *data) const override { return isPinned(data); }
  c10::Allocator *getPinnedMemoryAllocator() const override {
    return pinnedAllocator();
  }
  c10::Allocator *getCUDADeviceAllocator() const override {
    return gpuAllocator();
  }

  const at::Generator &getDefaultGenerator(c10::DeviceIndex at) const override {
    checkIndex(at);
    return defaultGenerator();
  }
  at::Generator getNewGenerator(c10::DeviceIndex at) const override {
    checkIndex(at);
    return makeGenerator();
  }
};

} // namespace

void checkIndex(c10::DeviceIndex index) {
  TORCH_CHECK(index <= 0, "CUDA error: invalid device ordinal ", int(index),
              ". There is one pretended GPU.");
}

extern "C" void graftInstallDevice() {
  // PyTorch chose its hooks when it was imported, and has no setter for them.
  static_assert(sizeof(Hooks) == sizeof(at::CUDAHooksInterface));
  new (const_cast<at::CUDAHooksInterface *>(&at::detail::getCUDAHooks())) Hooks;
  c10::impl::DeviceGuardImplRegistrar(c10::kCUDA, new Guard);
  c10::SetAllocator(c10::kCUDA, gpuAllocator(), /*priority=*/255);
  at::globalContext().lazyInitDevice(c10::kCUDA);
}

} // namespace graft::pretend
