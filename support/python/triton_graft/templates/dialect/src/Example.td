include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Example_Dialect : Dialect {
  let name = "example";
  let cppNamespace = "::triton_example";
}

def Example_OrderOp : Op<Example_Dialect, "order", [Pure, SameOperandsAndResultType]> {
  let summary = "Puts each pair of elements in order";
  let arguments = (ins AnyType:$a, AnyType:$b, BoolAttr:$descending);
  let results = (outs AnyType:$first, AnyType:$second);
  let hasVerifier = 1;
}
