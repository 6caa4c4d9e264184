//===- Product.cpp - Gathers a kernel's pairs of blocks into batches ------===//
//
// A GPU's blocks are shallow, and loading and storing the sums for each would
// take as long as the arithmetic. So a block that continues the one before it
// in memory only makes that one deeper, and other blocks are packed behind one
// another. They are multiplied at the end, or when there is no more room.
//
//===----------------------------------------------------------------------===//

#include "../Launch.h"
#include "Batch.h"
#include "Workshop.h"

#include <new>
#include <utility>

using namespace graft::cpu;

namespace {

/// Lines grow no longer, and a program cannot be stopped while it multiplies.
constexpr int64_t kMaxDepth = kMaxTabledLength;
/// So many words of a thin product are staged at a time.
constexpr int64_t kThinWords = 64;

thread_local Workshop threadWorkshop;

const Engine &chooseEngine(const ProductType &type) {
#ifdef __x86_64__
  if (type.unit == Unit::Avx2)
    return getAvx2Engine(type.word);
  const Engine *amx =
      type.unit == Unit::Amx ? findAmxEngine(type.word) : nullptr;
  return amx ? *amx : getAvx512Engine(type.word);
#else
  return getNeonEngine(type.word);
#endif
}

class Product : Batch {
public:
  Product(Worker &worker, const ProductType &type, const Totals &totals)
      : Batch(worker, type, chooseEngine(type), totals) {
    if (engine.release)
      worker.workshop->release = engine.release;
    // Arithmetic on garbage can be slow, even where no result is needed.
    if (totals.isFresh &&
        (totals.rows < type.height || totals.columns < type.width))
      clear();
  }

  void add(const Factor *pair);
  void finish(const char *store, int64_t stride, int64_t elementBytes);

private:
  bool continues(const Operand &operand, const Factor &next) const;
  void begin(Side side, const Matrix &first);
  void stage(Side side, const Matrix &matrix, int64_t first, int64_t count);
  std::array<int64_t, 2> guessMoves();

  char *getRoom(Side side) {
    return reinterpret_cast<char *>(this) + kProductBytes +
           (side == kLeft ? 0 : stagedBytes(type, kLeft));
  }

  /// Of the blocks that are not multiplied yet, with their zeros.
  int64_t wholeDepth = 0;
};
static_assert(sizeof(Product) <= kProductBytes);

bool Product::continues(const Operand &operand, const Factor &next) const {
  if (operand.staged || operand.depth != wholeDepth ||
      next.breadth != operand.breadth || next.lifetime != operand.lifetime)
    return false;
  if (!operand.table || !next.table)
    return operand.table == next.table && next.stride == operand.stride &&
           next.base == operand.slice(wholeDepth, 0).base;
  int64_t distance = wholeDepth * bytesOf(operand.element), errors = 0;
  for (int64_t line = 0; line < operand.breadth; ++line)
    errors |= next.table[line] ^
              (operand.table[line] ? operand.table[line] + distance : 0);
  return errors == 0;
}

void Product::begin(Side side, const Matrix &first) {
  operands[side] = {first, nullptr};
  if (first.lifetime == Lifetime::Call ||
      (type.isLong && first.table && !first.isAlongDepth)) {
    stage(side, first, 0, type.depth);
  } else if (type.isLong && first.table) {
    int64_t *copy =
        reinterpret_cast<int64_t *>(getRoom(side) + stagedBytes(type, side)) -
        first.breadth;
    std::copy_n(first.table, first.breadth, copy);
    operands[side].table = copy;
  }
}

/// Packs `count` elements of depth, which begin at the depth `first`.
void Product::stage(Side side, const Matrix &matrix, int64_t first,
                    int64_t count) {
  operands[side].staged = getRoom(side);
  Side layout = getStagedLayout(side);
  engine.pack(matrix, layout, getBreadth(side, layout),
              roundUp(countWords(count), engine.rowGrain),
              engine.getBias(layout), getStaged(side, countWords(first)));
}

void Product::add(const Factor *pair) {
  int64_t added = std::max(pair[kLeft].depth, pair[kRight].depth);
  if (added == 0 || totals.rows == 0 || totals.columns == 0)
    return;
  bool joins[2] = {};
  if (wholeDepth > 0) {
    for (Side side : {kLeft, kRight})
      joins[side] = continues(operands[side], pair[side]);
    int64_t room = stagedWords(type) * perWord(type.word);
    if (joins[kLeft] && joins[kRight])
      room = kMaxDepth;
    else if (!joins[kRight] && totals.rows <= kThinRows &&
             getStagedLayout(kRight) == kRight)
      room = kThinWords * perWord(type.word);
    if (wholeDepth + type.depth > room) {
      multiply(/*sequel=*/nullptr);
      wholeDepth = 0;
    }
  }
  for (Side side : {kLeft, kRight}) {
    Operand &operand = operands[side];
    if (wholeDepth > 0 && joins[side]) {
      operand.depth += pair[side].depth;
      continue;
    }
    Matrix next{pair[side], type.elements[side], type.isAlongDepth[side] != 0};
    if (wholeDepth == 0) {
      begin(side, next);
      continue;
    }
    if (!operand.staged)
      stage(side, operand, 0, wholeDepth);
    stage(side, next, wholeDepth, type.depth);
  }
  depth = wholeDepth + added;
  wholeDepth += type.depth;
}

std::array<int64_t, 2> Product::guessMoves() {
  Workshop &workshop = *worker.workshop;
  const Operand &left = operands[kLeft];
  if (std::exchange(workshop.followed, &type) != &type) {
    // Most kernels' next program takes the next rows.
    workshop.courses[kLeft] =
        Course(type.height *
               (left.isAlongDepth ? left.stride : bytesOf(left.element)));
    workshop.courses[kRight] = Course();
  }
  return {workshop.courses[kLeft].follow(left.base),
          workshop.courses[kRight].follow(operands[kRight].base)};
}

void Product::finish(const char *store, int64_t stride, int64_t elementBytes) {
  if (wholeDepth > 0 && type.isLong) {
    Sequel sequel{guessMoves(),
                  {store, stride, store ? totals.rows : 0,
                   totals.columns * elementBytes}};
    multiply(&sequel);
  } else if (wholeDepth > 0) {
    multiply(/*sequel=*/nullptr);
  }
  if (totals.isFresh)
    clear();
}

} // namespace

void graft_begin_product(Program *program, void *product,
                         const ProductType *type, char *sums,
                         int64_t strideBytes, int64_t rows, int64_t columns,
                         int32_t isFresh) {
  Worker &worker = Worker::of(program);
  if (!worker.workshop) {
    worker.workshop = &threadWorkshop;
    for (PanelCache &cache : worker.workshop->caches)
      cache.beginLaunch(worker.launch->getShape() +
                        reinterpret_cast<uint64_t>(type));
  }
  new (product)
      Product(worker, *type, {sums, strideBytes, rows, columns, isFresh != 0});
}

void graft_add_factors(Program *, void *product, const Factor *pair) {
  static_cast<Product *>(product)->add(pair);
}

void graft_finish_product(Program *, void *product, const char *store,
                          int64_t strideBytes, int64_t elementBytes) {
  static_cast<Product *>(product)->finish(store, strideBytes, elementBytes);
}

void graft_note_store(Program *program, uint64_t first, uint64_t last) {
  if (Workshop *workshop = Worker::of(program).workshop)
    for (PanelCache &cache : workshop->caches)
      cache.noteStore(first, last);
}
