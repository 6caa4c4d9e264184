//===- Gather.h - Accesses through a vector of any addresses --------------===//

#ifndef GRAFT_CPU_CODEGEN_GATHER_H
#define GRAFT_CPU_CODEGEN_GATHER_H

#include "CodeGen/Kernel.h"

namespace graft::cpu {

/// A vector of pointers, as offsets from one base where it was made so.
class Pointers {
public:
  Pointers(Kernel &k, Reg pointers, int64_t elementBytes, unsigned width);

  Reg get(unsigned lane) const;
  /// How many elements from the first lane's each lane probably points.
  SmallVector<int> guessPattern() const;
  Reg follow(ArrayRef<int> pattern) const;
  Reg areConsecutive() const;

private:
  Kernel &k;
  int64_t elementBytes;
  unsigned width;
  Reg base = nullptr;
  Reg offsets;
  /// What an offset counts, if there is a base.
  llvm::Type *unit = nullptr;
};

/// `other` and `values` are vectors in memory's types. `mask` may be null.
Reg gather(Kernel &k, Reg pointers, Reg mask, Reg other);
void scatter(Kernel &k, Reg pointers, Reg mask, Reg values);

/// A vector of `i1` as an integer.
Reg getBits(Kernel &k, Reg mask);
/// True for a null `mask`.
Reg isAllOn(Kernel &k, Reg mask);

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_GATHER_H
