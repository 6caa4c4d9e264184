//===- RegisterCopies.cpp - An element counts once for each copy ----------===//

#include "PlainLayout.h"

namespace errata {

/// Whether a thread may hold one element in several registers.
static bool mayRepeatInRegisters(RankedTensorType type) {
  std::optional<ttg::Layout> layout = ttg::Layout::read(type.getEncoding());
  if (!layout || layout->kind == "slice")
    return false;
  if (layout->kind == "blocked")
    return !llvm::equal(layout->getIntegers("sizePerThread"), type.getShape(),
                        std::less_equal<>());
  if (layout->kind == "nvidia_mma") {
    // A thread has two rows, eight apart, of each pair of columns in one
    // instruction.
    ArrayRef<int64_t> matrix = type.getShape().take_back(2);
    SmallVector<int64_t> instruction = layout->getIntegers("instrShape");
    bool isWide =
        layout->getIntegers("versionMajor").front() == 3 && instruction[1] > 8;
    return matrix[0] < 16 || matrix[1] < (isWide ? instruction[1] : 2);
  }
  auto bases = layout->fields.getAs<ArrayAttr>("register");
  return bases &&
         llvm::any_of(bases.getAsRange<ArrayAttr>(), [&](ArrayAttr basis) {
           return llvm::equal(basis.getAsRange<IntegerAttr>(), type.getShape(),
                              [](IntegerAttr step, int64_t extent) {
                                return step.getInt() % extent == 0;
                              });
         });
}

/// Gives the layout that the operands now have, or null if they keep theirs.
static Attribute dropCopies(Operation *op, Search &search) {
  auto type = dyn_cast<RankedTensorType>(op->getOperand(0).getType());
  auto threads = type ? ttg::getDistribution(type) : std::nullopt;
  if (!threads || !mayRepeatInRegisters(type))
    return nullptr;
  if (search.countCTAs() > 1) {
    search.refuse(op, "this would count an element once for each register that "
                      "holds it; use a layout without copies, or num_ctas=1");
    return nullptr;
  }
  if (!search.hit(op))
    return nullptr;
  Attribute plain = getPlainLayout(type, *threads);
  ImplicitLocOpBuilder before(op->getLoc(), op);
  for (OpOperand &operand : op->getOpOperands())
    operand.set(ttg::ConvertLayoutOp::create(before, operand.get(), plain));
  return plain;
}

static Detector histogramCopies("histogram-copies", [](Search &search) {
  for (auto histogram : search.all<tt::HistogramOp>())
    dropCopies(histogram, search);
});

static Detector atomicCopies("atomic-copies", [](Search &search) {
  for (Operation *op : search.all<Operation *>()) {
    if (!isa<tt::AtomicRMWOp, tt::AtomicCASOp>(op))
      continue;
    ImplicitLocOpBuilder after(op->getLoc(), op->getNextNode());
    if (Attribute plain = dropCopies(op, search))
      changeLayout(after, op->getResult(0), plain);
  }
});

} // namespace errata
