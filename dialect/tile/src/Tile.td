include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Tile_Dialect : Dialect {
  let name = "tile";
  let cppNamespace = "::graft::tile";
  let summary = "Parts of blocks. Each op works along one axis.";
}

class Tile_Op<string mnemonic, list<Trait> traits = []>
    : Op<Tile_Dialect, mnemonic, [Pure] # traits> {
  let results = (outs AnyStaticShapeTensor:$result);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
}

def Tile_SliceOp : Tile_Op<"slice", [AllElementTypesMatch<["source", "result"]>]> {
  let summary = "Element i of the result is element `offset + start + i * stride`";
  let description = [{
    With an `offset`, `start` is 0 and `stride` is 1, and the offset is clamped
    so that the slice lies inside the source.
  }];
  let arguments = (ins AnyStaticShapeTensor:$source, Optional<AnySignlessInteger>:$offset,
                       I64Attr:$axis, I64Attr:$start, I64Attr:$stride);
  let extraClassDeclaration = [{
    int64_t getFirst() { return getStartAttr().getInt(); }
    int64_t getStep() { return getStrideAttr().getInt(); }
    int64_t getSize() { return getType().getShape()[getAxis()]; }
    int64_t getExtent() { return getSource().getType().getShape()[getAxis()]; }
  }];
  let hasFolder = 1;
  let hasCanonicalizer = 1;
}

def Tile_UpdateOp : Tile_Op<"update", [AllTypesMatch<["source", "result"]>,
                                       AllElementTypesMatch<["source", "part"]>]> {
  let summary = "The source with `part` in place from `offset`, which is clamped";
  let arguments = (ins AnyStaticShapeTensor:$source, AnyStaticShapeTensor:$part,
                       AnySignlessInteger:$offset, I64Attr:$axis);
  let hasFolder = 1;
}

def Tile_ConcatOp : Tile_Op<"concat", [SameOperandsAndResultElementType]> {
  let summary = "The parts, end to end";
  let arguments = (ins Variadic<AnyStaticShapeTensor>:$parts, I64Attr:$axis);
  let hasFolder = 1;
  let hasCanonicalizer = 1;
}

def Tile_RollOp : Tile_Op<"roll", [AllTypesMatch<["source", "result"]>]> {
  let summary = "Element i moves to `i + shift`, around the end";
  let arguments = (ins AnyStaticShapeTensor:$source, AnySignlessInteger:$shift, I64Attr:$axis);
  let hasFolder = 1;
}

def Tile_ItemOp : Tile_Op<"item", [AllElementTypesMatch<["source", "result"]>]> {
  let summary = "The one element of a block, as a scalar";
  let arguments = (ins AnyStaticShapeTensor:$source);
  let results = (outs AnyType:$result);
}
