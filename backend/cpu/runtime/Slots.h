//===- Slots.h - What every launcher does with scalars and grids ----------===//

#ifndef GRAFT_CPU_RUNTIME_SLOTS_H
#define GRAFT_CPU_RUNTIME_SLOTS_H

#include "Half.h"

namespace graft::cpu {

/// The slot of a float whose code in a layout is `code`.
inline uint64_t packFloat(char code, double number) {
  if (code == 'd')
    return bitCast<uint64_t>(number);
  if (code == 'f')
    return bitCast<uint32_t>(float(number));
  return roundTo16Bits(number,
                       code == 'e' ? kHalfFractionBits : kBFloatFractionBits);
}

/// Adds an integer argument to the hash that `Launch::plan` takes.
inline uint64_t extendShape(uint64_t shape, uint64_t integer) {
  return (shape + integer) * 0x9e3779b97f4a7c15;
}

/// Whether an axis may have `size` programs, if that makes `total` so far.
inline bool fitsGrid(int64_t size, double total) {
  return size >= 0 && size <= INT32_MAX && total <= 0x1p62;
}

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_SLOTS_H
