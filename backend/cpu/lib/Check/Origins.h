//===- Origins.h - Which tensor a pointer came from -----------------------===//

#ifndef GRAFT_CPU_CHECK_ORIGINS_H
#define GRAFT_CPU_CHECK_ORIGINS_H

#include "Check/Companions.h"

namespace graft::cpu {

/// The `origin` of KernelABI.h for a pointer or a descriptor, as far as it is
/// known when the kernel is compiled.
int32_t findOrigin(Value pointer);

/// Tracks the `origin` of pointers at run time, as an `i64` beside each.
class Origins : public Companions {
public:
  explicit Origins(tt::FuncOp kernel);

private:
  bool isCarried(Value value) const override;
  Value compute(ImplicitLocOpBuilder &b, Value value) override;
  Value computeArithmetic(ImplicitLocOpBuilder &b, Operation *op);
  Value anchorAt(ImplicitLocOpBuilder &b, Value address);
};

} // namespace graft::cpu

#endif // GRAFT_CPU_CHECK_ORIGINS_H
