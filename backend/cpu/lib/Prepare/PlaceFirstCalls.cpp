//===- PlaceFirstCalls.cpp - Calls that come before everything else -------===//

#include "NativeCall.h"
#include "Prepare/Passes.h"

namespace graft::cpu {

#define GEN_PASS_DEF_PLACEFIRSTCALLS
#include "Passes.h.inc"

namespace {
struct PlaceFirstCallsPass : impl::PlaceFirstCallsBase<PlaceFirstCallsPass> {
  void runOnOperation() override {
    Block &entry = getOperation().getBody().front();
    SmallVector<Operation *> calls;
    for (Operation &op : entry)
      if (isNativeCall(&op) && NativeCall(&op).isFirst())
        calls.push_back(&op);
    for (Operation *call : llvm::reverse(calls))
      if (call != &entry.front())
        call->moveBefore(&entry.front());
  }
};
} // namespace

} // namespace graft::cpu
