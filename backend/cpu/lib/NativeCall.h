//===- NativeCall.h - The op that calls an extension's library ------------===//
//
// docs/cpu-native.md describes the op, and graft/cpu/Native.h the function.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_NATIVECALL_H
#define GRAFT_CPU_NATIVECALL_H

#include "OpTraits.h"

namespace graft::cpu {

inline bool isNativeCall(Operation *op) { return isNamed(op, "cpu.call"); }

/// A view of such an op. All but `verify` expect a valid one.
class NativeCall {
public:
  explicit NativeCall(Operation *op) : op(op) {}

  LogicalResult verify() const;

  StringRef getLibrary() const;
  StringRef getFunction() const;
  /// Empty if the function takes none.
  ArrayRef<int64_t> getConstants() const;
  /// The pointers and descriptors that the function may write through.
  SmallVector<Value> getWritten() const;
  /// Whether it comes before everything else in the kernel.
  bool isFirst() const;

private:
  Operation *op;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_NATIVECALL_H
