//===- ProductABI.h - How a kernel has the launcher multiply matrices -----===//
//
// A product is `sums += left * right`, for one pair of blocks or for all those
// of a loop. The kernel begins it, adds each pair, and finishes it. Only then
// are the sums complete, so the launcher may multiply many pairs in one go.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_RUNTIME_PRODUCTS_PRODUCTABI_H
#define GRAFT_CPU_RUNTIME_PRODUCTS_PRODUCTABI_H

#include <cstdint>

namespace graft::cpu {

struct Program;

/// The instructions that multiply.
enum class Unit : int32_t { None, Avx2, Avx512, Amx, Neon };

enum class Element : int32_t { F32, F16, BF16, I8 };

/// A unit multiplies words: 32 bits of elements that are neighbours in depth.
constexpr int64_t kWordBytes = 4;
constexpr int64_t bytesOf(Element element) {
  return element == Element::F32 ? 4 : element == Element::I8 ? 1 : 2;
}
constexpr int64_t perWord(Element element) {
  return kWordBytes / bytesOf(element);
}

/// The most words that any unit's vector has. A block of sums is at least this
/// wide, and for AMX this high.
constexpr int64_t kMaxLanes = 16;

enum Side : int32_t { kLeft, kRight };

/// What a kernel knows of a product when it is compiled.
struct ProductType {
  Unit unit;
  /// The factors' own element, or F32 if they are to be widened.
  Element word;
  /// Of the blocks.
  int32_t height, width, depth;
  /// Whether it takes any number of pairs, and not just one.
  int32_t isLong;
  /// For each Side.
  Element elements[2];
  /// For each Side, whether neighbours in memory are neighbours in depth.
  int32_t isAlongDepth[2];
};

/// For how long a factor's memory stays as it is. The kernel's scratch memory
/// lasts for the call in a long product, and otherwise for the product.
enum class Lifetime : int64_t { Call, Product, Launch };

/// One block. Its breadth is the left factor's rows, or the right one's
/// columns. Past `breadth` and `depth` it is zero, and has no memory.
struct Factor {
  const char *base;
  /// In bytes, from one line of neighbours to the next.
  int64_t stride;
  /// If it is not null, it has each line's distance from `base`, in place of a
  /// stride, or 0 for a line of zeros. It lasts as the kernel's scratch memory
  /// does.
  const int64_t *table;
  int64_t breadth;
  int64_t depth;
  Lifetime lifetime;
};

/// The most elements in a line of a factor that has a table.
constexpr int64_t kMaxTabledLength = 1 << 14;

/// The memory of a product that has one pair of factors.
constexpr int64_t kProductBytes = 256;

/// How many words of depth a longer product can put by, for factors that do not
/// last or do not continue the ones before.
constexpr int64_t stagedWords(const ProductType &type) {
  int64_t words = type.depth / perWord(type.word);
  return words > 256 ? words : 256;
}
/// Three vectors more, for a last block's padding and to spread over the cache.
constexpr int64_t stagedLineBytes(const ProductType &type) {
  return (stagedWords(type) + 3 * kMaxLanes) * kWordBytes;
}
/// With an entry of a table for each line.
constexpr int64_t stagedBytes(const ProductType &type, Side side) {
  int64_t breadth = side == kLeft ? type.height : type.width;
  return (breadth > kMaxLanes ? breadth : kMaxLanes) *
         (stagedLineBytes(type) + int64_t{sizeof *Factor::table});
}
/// The memory of any product.
constexpr int64_t productBytes(const ProductType &type) {
  return kProductBytes +
         (type.isLong ? stagedBytes(type, kLeft) + stagedBytes(type, kRight)
                      : 0);
}

} // namespace graft::cpu

// `product` has `productBytes`, at the start of a cache line.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

/// Only the first `rows` and `columns` of `sums` need come out right. If
/// `isFresh`, the sums start at zero whatever their memory holds.
void graft_begin_product(graft::cpu::Program *program, void *product,
                         const graft::cpu::ProductType *type, char *sums,
                         int64_t strideBytes, int64_t rows, int64_t columns,
                         int32_t isFresh);

/// `pair` has a Factor for each Side, no broader than the sums that are needed.
void graft_add_factors(graft::cpu::Program *program, void *product,
                       const graft::cpu::Factor *pair);

/// Unless `store` is null, it and the rest say where the sums are likely to be
/// stored, so that this memory is fetched meanwhile.
void graft_finish_product(graft::cpu::Program *program, void *product,
                          const char *store, int64_t strideBytes,
                          int64_t elementBytes);

/// Comes before a store that may change the bytes from `first` to `last`, if a
/// factor whose lifetime is the launch may follow it in the same program.
void graft_note_store(graft::cpu::Program *program, uint64_t first,
                      uint64_t last);
}
// NOLINTEND(readability-identifier-naming)

#endif // GRAFT_CPU_RUNTIME_PRODUCTS_PRODUCTABI_H
