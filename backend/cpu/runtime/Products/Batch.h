//===- Batch.h - Pairs of blocks that are multiplied in one go ------------===//

#ifndef GRAFT_CPU_RUNTIME_PRODUCTS_BATCH_H
#define GRAFT_CPU_RUNTIME_PRODUCTS_BATCH_H

#include "PanelCache.h"

namespace graft::cpu {

struct Worker;

/// With so few rows, packing takes longer than multiplying. What is packed is
/// then used while it is in the first-level cache, and is not kept.
constexpr int64_t kThinRows = 16;
constexpr int64_t kMaxRowsForLines = 8;

/// Chooses how to multiply two deep factors, and packs what that needs.
class Batch {
public:
  /// The blocks of one Side, as one matrix or as one panel.
  struct Operand : Matrix {
    /// Null unless they are packed already.
    char *staged;
  };

  /// What is likely to be needed after a batch.
  struct Sequel {
    /// For each Side, the bytes from this factor to the next product's.
    std::array<int64_t, 2> moves;
    /// Where the sums will be stored.
    Region store;
  };

  Batch(Worker &worker, const ProductType &type, const Engine &engine,
        const Totals &totals)
      : worker(worker), type(type), engine(engine), totals(totals) {}

  /// Adds the product of `operands` to `totals`, which are then not fresh.
  /// `sequel` may be null.
  void multiply(const Sequel *sequel);
  /// Makes every sum zero, also those that are not needed.
  void clear();

  /// For few rows, the right factor is staged as a left one is, and so is not
  /// transposed.
  Side getStagedLayout(Side side) const {
    return type.isAlongDepth[kRight] && totals.rows <= kMaxRowsForLines ? kLeft
                                                                        : side;
  }
  /// The panel of `operands[side].staged`, from the word `first` on.
  Panel getStaged(Side side, int64_t first) const;
  /// How broad the factor `origin` is when it is packed for `side`.
  int64_t getBreadth(Side origin, Side side) const {
    return roundUp(origin == kLeft ? totals.rows : totals.columns,
                   side == kLeft ? engine.rowGrain : engine.lanes);
  }
  int64_t countWords(int64_t elements) const {
    return roundUp(elements * bytesOf(type.word), kWordBytes) / kWordBytes;
  }

  Worker &worker;
  const ProductType &type;
  const Engine &engine;
  Totals totals;
  Operand operands[2];
  /// In elements. Past it, both operands are zero.
  int64_t depth = 0;

private:
  /// Some of a factor's depth, for one Side of a unit.
  struct Part {
    PanelCache::Key key;
    Side side;
    bool isKept = false;
    /// Its base is null if it has to be packed.
    Panel ready = {};
  };

  Panel lay(Side side, char *memory, int64_t lineBytes) const;
  Part findPart(Side origin, Side side, int64_t first, int64_t words,
                bool isWorthKeeping, int64_t move = 0) const;
  int64_t countBytes(const PanelCache::Key &key) const;
  Panel getPanel(const Part &part);
  void foresee(const Part &part, Chunk &chunk);
  int64_t chooseChunk(int64_t words, bool isThin, const Operand &right) const;
  void multiplyInChunks(Side left, Totals into, const Sequel *sequel);
  void multiplyFlipped();
};

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_PRODUCTS_BATCH_H
