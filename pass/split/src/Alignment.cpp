//===- Alignment.cpp - Predicts where a mask makes an access narrow -------===//
//
// This follows what Triton can deduce from its divisibility hints. It decides
// only whether to split, never what a split computes.
//
//===----------------------------------------------------------------------===//

#include "Split.h"

#include "graft/Analysis/AxisModel.h"

using namespace mlir;
using namespace graft;

static constexpr int64_t kVectorBytes = 16;
static constexpr int64_t kSmallBlock = 256;

bool split::gainsWithoutMask(Value pointer, IndexAnalysis &analysis) {
  auto type = dyn_cast<RankedTensorType>(pointer.getType());
  if (!type || type.getNumElements() <= kSmallBlock)
    return true;
  int64_t bytes = getElementBytes(triton::getPointeeType(type));
  IndexExpr address = analysis.getIndex(pointer).expr;
  return llvm::any_of(llvm::seq<unsigned>(type.getRank()), [&](unsigned dim) {
    return address.getStride(dim) == IndexExpr(bytes) &&
           AxisModel().getDivisor(address.substitute(Atom::lane(dim), 0)) >
               bytes;
  });
}

std::optional<int64_t> split::getNarrowedLanes(const View &comparison,
                                               Value pointer,
                                               IndexAnalysis &analysis) {
  auto type = dyn_cast<RankedTensorType>(pointer.getType());
  Mask mask = analysis.getMask(comparison);
  if (!type || mask.bounds.size() != 1 || !gainsWithoutMask(pointer, analysis))
    return std::nullopt;
  int64_t bytes = getElementBytes(triton::getPointeeType(type));
  IndexExpr address = analysis.getIndex(pointer).expr;
  for (auto [dim, extent] : llvm::enumerate(type.getShape())) {
    int64_t lanes = AxisModel().getAgreeingLanes(mask.bounds[0].expr, dim);
    if (address.getStride(dim) == IndexExpr(bytes) &&
        lanes < std::min(extent, kVectorBytes / bytes))
      return lanes;
  }
  return std::nullopt;
}
