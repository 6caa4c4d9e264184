//===- LanePairs.h - The lanes of two ops that met at one address ---------===//
//
// On a GPU, the bits of a lane's thread are some of the bits of the lane. So
// "these two lanes have one thread" is a linear equation over GF(2) in the bits
// of the pair. It holds for all pairs if it holds for a basis of them, which
// has at most 64 members and can be chosen before the layouts are known.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_RUNTIME_LANEPAIRS_H
#define GRAFT_CPU_RUNTIME_LANEPAIRS_H

#include <array>
#include <cstdint>

namespace graft::cpu {

class LanePairs {
public:
  /// Whether the pair is the first, or is no sum of those added so far.
  bool isNew(uint32_t earlier, uint32_t later) {
    uint64_t pair = pack(earlier, later);
    // Neighbouring pairs differ in a few ways, which recur.
    uint64_t step = pair ^ lastMember;
    uint64_t &cached = steps[step * 0x9e3779b97f4a7c15 >> 58];
    if (!hasAny || (cached != step && reduce(step)))
      return true;
    cached = step;
    lastMember = pair;
    return false;
  }

  void add(uint32_t earlier, uint32_t later) {
    hasAny = true;
    if (uint64_t rest = reduce(pack(earlier, later)))
      basis[getTopBit(rest)] = rest;
    for (uint32_t bit = 1; bit != 0; bit *= 2)
      if (!(twinBits & bit) && !reduce(pack(bit, bit)))
        twinBits |= bit;
  }

  /// True only if no lane from `first` to `last` is new when paired with
  /// itself.
  bool hasTwins(uint32_t first, uint32_t last) const {
    uint32_t varying = first == last ? 0 : ~0U >> __builtin_clz(first ^ last);
    return hasAny && !((first | varying) & ~twinBits);
  }

private:
  static uint64_t pack(uint32_t earlier, uint32_t later) {
    return uint64_t{earlier} << 32 | later;
  }
  static int getTopBit(uint64_t bits) { return 63 - __builtin_clzll(bits); }
  uint64_t reduce(uint64_t pair) const {
    while (pair && basis[getTopBit(pair)])
      pair ^= basis[getTopBit(pair)];
    return pair;
  }

  /// Each entry is 0, or has that top bit.
  std::array<uint64_t, 64> basis = {};
  /// Some sums of the basis.
  std::array<uint64_t, 64> steps = {};
  uint64_t lastMember = 0;
  /// The bits whose pair with itself is a sum of the basis.
  uint32_t twinBits = 0;
  bool hasAny = false;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_LANEPAIRS_H
