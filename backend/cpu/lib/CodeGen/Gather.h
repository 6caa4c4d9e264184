//===- Gather.h - Accesses through a vector of any addresses --------------===//

#ifndef GRAFT_CPU_CODEGEN_GATHER_H
#define GRAFT_CPU_CODEGEN_GATHER_H

#include "CodeGen/Kernel.h"

namespace graft::cpu {

/// A vector of pointers, as offsets from one base where it was made so.
class Pointers {
public:
  Pointers(CodeBuilder &b, Reg pointers, int64_t elementBytes, unsigned width);

  Reg get(unsigned lane) const;
  /// A guess at how many elements past the first lane's each lane points.
  SmallVector<int> guessPattern() const;
  /// A flag for whether the lanes that are on are in that pattern.
  Reg follow(ArrayRef<int> pattern, Reg mask) const;

private:
  CodeBuilder &b;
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
/// As `gather`, but looks for no pattern.
Reg gatherEach(Kernel &k, Reg pointers, Reg mask, Reg other);
/// As `gather`, for lanes that are `stride` bytes apart. `mask` is not null.
Reg gatherStrided(Kernel &k, Reg first, Reg stride, Reg mask, Reg other);

/// These move neighbours, which the machine must have masked accesses for. A
/// register whose lanes are all off would still fetch its line, so it goes to
/// `idle` instead, unless that is null.
Reg loadWhere(CodeBuilder &b, const Machine &machine, Reg first, Reg mask,
              Reg other, Reg idle);
void storeWhere(CodeBuilder &b, const Machine &machine, Reg first, Reg mask,
                Reg values, Reg idle);

/// A flag for whether `bytes` from `first` on lie in the page of `known`.
Reg isInPageOf(CodeBuilder &b, Reg known, Reg first, int64_t bytes);
/// A flag for whether `bytes` from `first` on can be read, given that they hold
/// every lane that `mask` has on, and begin and end with a lane.
Reg canReadWhole(CodeBuilder &b, Reg first, int64_t bytes, Reg mask);

/// Emits a loop over the numbers of the bits that are set in the `i64` `bits`.
void forEachBit(CodeBuilder &b, Reg bits, function_ref<void(Reg)> body);
/// A vector of `i1` as an integer.
Reg getBits(CodeBuilder &b, Reg mask);
/// A flag for whether every lane of `mask` is true. A null mask is all true.
Reg isAllOn(CodeBuilder &b, Reg mask);

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_GATHER_H
