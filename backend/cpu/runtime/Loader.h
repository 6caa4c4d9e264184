//===- Loader.h - Links a kernel's object file into this process ----------===//

#ifndef GRAFT_CPU_RUNTIME_LOADER_H
#define GRAFT_CPU_RUNTIME_LOADER_H

#include "KernelABI.h"

#include <atomic>
#include <memory>
#include <string>
#include <string_view>

namespace graft::cpu {

/// A kernel's code and data, mapped until this is destroyed.
struct LoadedKernel {
  LoadedKernel() = default;
  LoadedKernel(const LoadedKernel &) = delete;
  LoadedKernel &operator=(const LoadedKernel &) = delete;
  ~LoadedKernel();

  KernelEntry entry = nullptr;
  /// Whether a program may wait for another one.
  bool mayWait = false;
  /// The shapes of some launches that were too brief to be worth sharing out,
  /// each at the place that its top bits give.
  static constexpr int kBriefBits = 4;
  std::atomic<uint64_t> briefShapes[1 << kBriefBits] = {};

  char *image = nullptr;
  size_t imageBytes = 0;
};

/// Loads a relocatable ELF object for this machine, or sets `error`.
std::unique_ptr<LoadedKernel> loadKernel(std::string_view object,
                                         std::string &error);

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_LOADER_H
