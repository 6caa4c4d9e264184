//===- Options.h - What the code generator is asked for -------------------===//

#ifndef GRAFT_CPU_OPTIONS_H
#define GRAFT_CPU_OPTIONS_H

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
  /// Whether it can compare and swap 16 bytes.
  bool hasWideAtomics = true;
  /// Whether it has VNNI for its vectors; see CodeGen/ByteDot.h.
  bool hasByteDots = false;
};

/// A VNNI instruction sums the products of this many bytes.
constexpr int64_t kBytesPerWord = 4;

} // namespace graft::cpu

#endif // GRAFT_CPU_OPTIONS_H
