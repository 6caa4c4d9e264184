//===- ByteShuffle.cpp - Bytes that pairs of threads exchange wrongly -----===//
//
// Where a change of layout swaps one bit of the lane with one of the register,
// Triton packs bytes into words and sends half of them. It picks those that
// stay as if they had been permuted like those that went.
//
//===----------------------------------------------------------------------===//

#include "Erratum.h"

namespace errata {

static bool swapsOneLaneBit(RankedTensorType from, RankedTensorType to) {
  if (ttg::getMovement(from, to) != ttg::Movement::WithinWarp)
    return false;
  auto before = ttg::getDistribution(from), after = ttg::getDistribution(to);
  return before && after &&
         llvm::count_if(llvm::zip(before->lane, after->lane), [](auto bases) {
           return std::get<0>(bases) != std::get<1>(bases);
         }) == 1;
}

static Detector byteShuffle("byte-shuffle", [](Search &search) {
  for (Operation *op : search.all<Operation *>()) {
    if (!ttg::isConvertLayout(op))
      continue;
    auto from = cast<RankedTensorType>(op->getOperand(0).getType());
    auto to = cast<RankedTensorType>(op->getResult(0).getType());
    if (!to.getElementType().isIntOrFloat() ||
        to.getElementTypeBitWidth() > 8 || !swapsOneLaneBit(from, to) ||
        !search.hit(op))
      continue;
    ImplicitLocOpBuilder b(op->getLoc(), op);
    Type narrow = b.getIntegerType(to.getElementTypeBitWidth());
    Value bits = b.createOrFold<tt::BitcastOp>(withElement(from, narrow),
                                               op->getOperand(0));
    bits = arith::ExtUIOp::create(b, withElement(from, b.getI32Type()), bits);
    bits = ttg::convertLayout(b, b.getLoc(), bits, to.getEncoding());
    bits = arith::TruncIOp::create(b, withElement(to, narrow), bits);
    replaceOp(op, b.createOrFold<tt::BitcastOp>(to, bits));
  }
});

} // namespace errata
