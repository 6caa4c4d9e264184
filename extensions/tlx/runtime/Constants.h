//===- Constants.h - What the lowering tells the runtime ------------------===//
//
// Each of these is the `constants` of some `cpu.call`, so it is made of 64-bit
// integers alone.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_TLX_RUNTIME_CONSTANTS_H
#define GRAFT_TLX_RUNTIME_CONSTANTS_H

#include "TileLayout.h"

namespace graft::tlx::runtime {

/// Addresses have this many bits. The others mark an index out of range.
constexpr int kAddressBits = 22;
constexpr int kMaxRank = 5;

struct Launch {
  int64_t cluster[3];
  int64_t warps;
  int64_t sharedBytes;
};

struct Worker {
  /// Its number among the tasks that have warps of their own.
  int64_t number;
  int64_t warps;
  int64_t replica;
};

/// `count` tiles or barriers.
struct Array {
  int64_t count;
  int64_t stride;
};

/// The places of one op's descriptors, among all those of the program.
struct Ring {
  int64_t first;
  int64_t count;
};

/// Goes with a descriptor that nothing overwrites.
constexpr int64_t kNoTicket = -1;

/// A view, before any transposition.
struct View {
  int64_t rows;
  int64_t columns;
  TileLayout layout;

  int64_t getRowBytes() const { return columns * layout.elementBytes; }
  int64_t getBytes() const { return rows * getRowBytes(); }
};

enum class Number : int64_t { Signed, Unsigned, Float, BFloat };
enum class Reduction : int64_t { None, Add, Min, Max, And, Or, Xor };

/// A descriptor's block, and the view that it is copied to or from.
struct Box {
  View view;
  int64_t rank;
  int64_t shape[kMaxRank];
  Number number;
  Reduction reduction;
};

} // namespace graft::tlx::runtime

#endif // GRAFT_TLX_RUNTIME_CONSTANTS_H
