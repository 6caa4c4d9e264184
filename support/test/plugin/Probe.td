include "mlir/IR/OpBase.td"

def Probe_Dialect : Dialect {
  let name = "probe";
  let cppNamespace = "::probe";
}

def Probe_PutOp : Op<Probe_Dialect, "put"> {
  let arguments = (ins AnyType:$pointer, AnyType:$value, StrAttr:$note, F64Attr:$weight,
                       DenseI64ArrayAttr:$path);
}
