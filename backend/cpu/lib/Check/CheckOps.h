//===- CheckOps.h - The ops that checked mode adds to a kernel ------------===//
//
// They are unregistered, so they count as having effects and keep their order.
// Their attributes go into the kernel's metadata, from which Python words the
// reports.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_CHECK_CHECKOPS_H
#define GRAFT_CPU_CHECK_CHECKOPS_H

#include "OpTraits.h"

#include "llvm/Support/JSON.h"

namespace graft::cpu {

/// (code, mask, value). Where the mask is true and the code is not zero, it
/// reports that lane, with its code and its value.
constexpr llvm::StringLiteral kCheckOp = "graft.check";
/// On a check: the least code that stops the launch. Without it, none does.
constexpr llvm::StringLiteral kFatalAttr = "fatal";
/// On a check: its code is zero until a check marked `kHazardAttr` has reported
/// in the same program.
constexpr llvm::StringLiteral kAfterHazardAttr = "after_hazard";
constexpr llvm::StringLiteral kHazardAttr = "hazard";

/// (pointer, origin, mask, and a store's value). It comes before each access,
/// and after each one that acquires. The runtime makes the store itself.
constexpr llvm::StringLiteral kAccessOp = "graft.access";
/// On an access: its bits of `Use`, from KernelABI.h.
constexpr llvm::StringLiteral kUseAttr = "use";

/// Tells the runtime of the Event `kEventAttr`, at the depth `kDepthAttr`.
constexpr llvm::StringLiteral kEventOp = "graft.event";
constexpr llvm::StringLiteral kEventAttr = "event";
constexpr llvm::StringLiteral kDepthAttr = "depth";

/// (value), with the attributes of `tl.multiple_of` and its like. It lasts
/// until `cpu-trace-undefined`.
constexpr llvm::StringLiteral kHintOp = "graft.hint";

/// On a check or an access: its place in the metadata's list of sites.
constexpr llvm::StringLiteral kSiteAttr = "site";
/// On a transposed load or store: the order that it was transposed by.
constexpr llvm::StringLiteral kOrderAttr = "graft.order";
/// On the kernel: what each code of a shadow stands for; see Shadows.h.
constexpr llvm::StringLiteral kSourcesAttr = "graft.sources";
/// On the kernel: the dots that may be too small for a GPU.
constexpr llvm::StringLiteral kDotsAttr = "graft.dots";

inline bool isInstrumentation(Operation *op) {
  return isNamed(op, kCheckOp) || isNamed(op, kAccessOp) ||
         isNamed(op, kEventOp) || isNamed(op, kHintOp);
}

inline bool isCheckedStore(Operation *op) {
  return isNamed(op, kAccessOp) && op->getNumOperands() == 4;
}

/// Whether `op` is a load, a store or an atomic.
bool isAccess(Operation *op);

/// `mask` and `value` may be null.
Operation *createCheck(ImplicitLocOpBuilder &b, StringRef kind, Value code,
                       Value mask = nullptr, Value value = nullptr);

void createEvent(ImplicitLocOpBuilder &b, int32_t event, int32_t depth = 0);

/// The line and the column of `location` and of its callers, innermost first.
llvm::json::Array describeLocation(Location location);

/// The "cpu_checks" of KernelABI.h, for a kernel whose sites are numbered.
llvm::json::Object describeChecks(tt::FuncOp kernel);

} // namespace graft::cpu

#endif // GRAFT_CPU_CHECK_CHECKOPS_H
