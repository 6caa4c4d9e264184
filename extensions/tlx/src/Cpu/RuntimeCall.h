//===- RuntimeCall.h - Builds a call of the CPU's runtime -----------------===//

#ifndef GRAFT_TLX_CPU_RUNTIMECALL_H
#define GRAFT_TLX_CPU_RUNTIMECALL_H

#include "Tlx.h"

#include <cstring>

namespace graft::tlx {

/// A `cpu.call` of one of the functions in ../../runtime.
class RuntimeCall {
public:
  RuntimeCall(mlir::ImplicitLocOpBuilder &b, llvm::StringRef function)
      : b(b), state(b.getLoc(), "cpu.call") {
    state.addAttribute("library",
                       b.getStringAttr("triton_graft_tlx/libtlx_cpu.so"));
    state.addAttribute("function", b.getStringAttr(function));
  }

  /// Takes one of the types of runtime/Constants.h.
  template <typename Constants>
  RuntimeCall &with(const Constants &constants) {
    std::array<int64_t, sizeof(Constants) / sizeof(int64_t)> words;
    std::memcpy(words.data(), &constants, sizeof constants);
    state.addAttribute("constants", b.getDenseI64ArrayAttr(words));
    return *this;
  }

  /// Says that the function writes through its first operand.
  RuntimeCall &writing() {
    state.addAttribute("writes", b.getDenseI64ArrayAttr({0}));
    return *this;
  }

  RuntimeCall &first() {
    state.addAttribute("first", b.getUnitAttr());
    return *this;
  }

  void emit(mlir::ValueRange operands = {}) {
    state.addOperands(operands);
    b.create(state);
  }

  mlir::Value emitFor(mlir::Type result, mlir::ValueRange operands = {}) {
    state.addOperands(operands);
    state.addTypes(result);
    return b.create(state)->getResult(0);
  }

private:
  mlir::OpBuilder &b;
  mlir::OperationState state;
};

} // namespace graft::tlx

#endif // GRAFT_TLX_CPU_RUNTIMECALL_H
