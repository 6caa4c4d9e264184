//===- ReduceScatteredLanes.cpp - A reduction over the wrong threads ------===//

#include "PlainLayout.h"

namespace errata {

/// The lowering takes each dimension to have a stretch of the bits of a lane's
/// or warp's number to itself. It steps over copies, except within `axis`.
static bool hasOneStretchEach(const ttg::Distribution::Bases &bases,
                              std::optional<int64_t> axis) {
  constexpr int64_t kCopies = -1;
  SmallVector<int64_t> stretches;
  int64_t previous = kCopies;
  for (ArrayRef<int64_t> basis : bases) {
    auto moves = [](int64_t step) { return step != 0; };
    if (llvm::count_if(basis, moves) > 1)
      return false;
    const int64_t *step = llvm::find_if(basis, moves);
    int64_t dim = step == basis.end() ? kCopies : step - basis.begin();
    if (dim != kCopies && dim != previous) {
      if (llvm::is_contained(stretches, dim) &&
          (stretches.back() != dim || dim == axis))
        return false;
      stretches.push_back(dim);
    }
    previous = dim;
  }
  return true;
}

static Detector scatteredLanes("reduce-scattered-lanes", [](Search &search) {
  for (auto reduce : search.all<tt::ReduceOp>()) {
    auto type = cast<RankedTensorType>(reduce.getOperand(0).getType());
    std::optional<ttg::Distribution> threads = ttg::getDistribution(type);
    if (!threads)
      continue;
    int64_t axis = reduce.getAxis();
    auto movesAlongAxis = [&](ArrayRef<int64_t> basis) {
      return basis[axis] != 0;
    };
    // Within one warp, only the lanes along the axis matter.
    bool crossesWarps = llvm::any_of(threads->warp, movesAlongAxis);
    auto fromFirst = ArrayRef(threads->lane).drop_until(movesAlongAxis);
    bool isRight = crossesWarps
                       ? hasOneStretchEach(threads->lane, axis) &&
                             hasOneStretchEach(threads->warp, std::nullopt)
                       : llvm::none_of(fromFirst.drop_while(movesAlongAxis),
                                       movesAlongAxis);
    if (isRight)
      continue;
    auto block = dyn_cast<RankedTensorType>(reduce->getResult(0).getType());
    auto slice = block ? ttg::Layout::read(block.getEncoding()) : std::nullopt;
    if (search.countCTAs() > 1 || (block && !slice)) {
      search.refuse(reduce, "this reduction would combine the wrong threads; "
                            "reduce before you reshape, or use num_ctas=1");
      continue;
    }
    if (!search.hit(reduce))
      continue;

    Attribute plain = getPlainLayout(type, *threads);
    ImplicitLocOpBuilder before(reduce.getLoc(), reduce);
    ImplicitLocOpBuilder after(reduce.getLoc(), reduce->getNextNode());
    for (auto [input, result] :
         llvm::zip(reduce->getOpOperands(), reduce->getResults())) {
      input.set(ttg::ConvertLayoutOp::create(before, input.get(), plain));
      if (slice)
        changeLayout(after, result,
                     slice->with("parent", plain).getAttribute());
    }
  }
});

} // namespace errata
