//===- Position.cpp - Where a running program is --------------------------===//

#include "CodeGen/Position.h"

#include "KernelABI.h"
#include "OpTraits.h"

namespace graft::cpu {

SmallVector<Reg, 3> Position::emit(Operation *op) {
  auto lines = llvm::map_to_vector(getCallChain(op->getLoc()),
                                   [](FileLineColRange place) {
                                     return (place.getFilename().getValue() +
                                             ":" + Twine(place.getStartLine()))
                                         .str();
                                   });
  std::string text =
      lines.empty() ? getSourceLine(op) : llvm::join(lines, "\ncall ");

  llvm::Type *word = b.getInt64Ty();
  if (!trips.address && !loops.empty())
    trips = b.makeVariable(llvm::ArrayType::get(word, kMaxReportedLoops));
  ArrayRef<Loop> reported = ArrayRef(loops).take_back(kMaxReportedLoops);
  for (auto [depth, loop] : llvm::enumerate(llvm::reverse(reported))) {
    text += "\nloop " + getSourceLine(loop.op);
    b.CreateStore(b.CreateZExtOrTrunc(loop.emitTrip(), word),
                  b.CreateConstGEP1_64(word, trips.address, depth));
  }
  Reg &string = texts[text];
  if (!string)
    string = b.CreateGlobalString(text);
  Reg null = llvm::ConstantPointerNull::get(b.getPtrTy());
  return {string, b.getInt32(reported.size()),
          reported.empty() ? null : trips.address};
}

} // namespace graft::cpu
