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
  /// The shape of the last launch that was too brief to be worth sharing out.
  std::atomic<uint64_t> briefShape{0};

  char *image = nullptr;
  size_t imageBytes = 0;
};

/// Loads a relocatable ELF object for this machine, or sets `error`.
std::unique_ptr<LoadedKernel> loadKernel(std::string_view object,
                                         std::string &error);

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_LOADER_H
