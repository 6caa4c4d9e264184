//===- Fp4Registers.cpp - Unpacked fp4 values in the wrong registers ------===//
//
// The lowering of fp4_to_fp puts the two halves of a byte in consecutive
// registers, but Triton gives its result layouts that order them otherwise.
//
//===----------------------------------------------------------------------===//

#include "Erratum.h"
#include "graft/Dialect/TTG/Layout.h"

namespace errata {

/// Whether a basis of a linear layout moves one element along `axis`.
static bool isStepAlong(Attribute basis, int64_t axis) {
  return llvm::all_of(
      llvm::enumerate(cast<ArrayAttr>(basis).getAsRange<IntegerAttr>()),
      [&](auto distance) {
        return distance.value().getInt() == (distance.index() == size_t(axis));
      });
}

static Detector fp4Registers("fp4-registers", [](Search &search) {
  for (Operation *op : search.all<Operation *>()) {
    if (op->getName().getStringRef() != "ttg.fp4_to_fp")
      continue;
    Value result = op->getResult(0);
    auto layout = ttg::Layout::read(
        cast<RankedTensorType>(result.getType()).getEncoding());
    if (!layout || layout->kind != "linear")
      continue;
    int64_t axis = cast<DictionaryAttr>(op->getPropertiesAsAttribute())
                       .getAs<IntegerAttr>("axis")
                       .getInt();
    auto bases = llvm::to_vector(layout->fields.getAs<ArrayAttr>("register"));
    auto *step = llvm::find_if(
        bases, [&](Attribute basis) { return isStepAlong(basis, axis); });
    if (step == bases.begin() || step == bases.end() || !search.hit(op))
      continue;
    std::rotate(bases.begin(), step, step + 1);
    ImplicitLocOpBuilder after(op->getLoc(), op->getNextNode());
    changeLayout(
        after, result,
        layout->with("register", after.getArrayAttr(bases)).getAttribute());
  }
});

} // namespace errata
