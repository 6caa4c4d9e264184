//===- KernelFacts.h - What is known before any code is emitted -----------===//

#ifndef GRAFT_CPU_PLAN_KERNELFACTS_H
#define GRAFT_CPU_PLAN_KERNELFACTS_H

#include "Indices.h"
#include "Plan/BufferPlan.h"

namespace graft::cpu {

/// Everything that the choice of loops depends on. It holds no LLVM IR.
struct KernelFacts {
  KernelFacts(tt::FuncOp kernel, const Machine &machine, const Options &options)
      : machine(machine), options(options), plan(kernel, options),
        indices(analyseIndices(
            [this](Value block) { return plan.isOpaque(block); })),
        isLong(holdsManyOps(kernel)) {}
  KernelFacts(const KernelFacts &) = delete;

  const Machine machine;
  const Options options;
  const BufferPlan plan;
  PeriodicAnalysis indices;
  /// Whether it has so many ops that their code must be short to compile soon.
  const bool isLong;

private:
  static bool holdsManyOps(tt::FuncOp kernel) {
    constexpr int64_t kManyOps = 1000;
    int64_t count = 0;
    kernel.walk([&](Operation *) { ++count; });
    return count > kManyOps;
  }
};

} // namespace graft::cpu

#endif // GRAFT_CPU_PLAN_KERNELFACTS_H
