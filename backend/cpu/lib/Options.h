//===- Options.h - What the code generator is asked for -------------------===//

#ifndef GRAFT_CPU_OPTIONS_H
#define GRAFT_CPU_OPTIONS_H

#include "Products/ProductABI.h"

#include "graft/Dialect/TT/Utils.h"

namespace graft::cpu {

using namespace mlir;
namespace tt = mlir::triton;

struct Options {
  bool has(StringRef name) const {
    return check && llvm::is_contained(checks, name);
  }

  /// Report every access to the runtime's checker.
  bool check = false;
  /// Gather and scatter for every access, and give every load a buffer.
  bool general = false;
  /// Let a product and a sum round once, as on a GPU.
  bool contract = true;
  /// Multiply no floats with instructions that take subnormal numbers as zero.
  bool exactDots = false;
  /// What checked mode looks for besides, by the names of `GRAFT_CPU_CHECK`.
  SmallVector<std::string> checks = {"threads", "masks", "hints", "division",
                                     "wraps"};
};

/// What the choice of loops and instructions depends on.
struct Machine {
  unsigned vectorBytes = 16;
  unsigned vectorRegisters = 16;
  /// The narrowest element that has a masked load and store.
  unsigned minMaskedBytes = ~0U;
  bool isX86 = false;
  /// The best unit that the launcher has products for.
  Unit unit = Unit::None;
  /// Whether it multiplies words of bf16, and of int8.
  bool hasHalfDots = false;
  bool hasByteDots = false;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_OPTIONS_H
