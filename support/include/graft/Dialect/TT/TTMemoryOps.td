//===- TTMemoryOps.td - Pointers, descriptors and their accesses ----------===//

#ifndef GRAFT_DIALECT_TT_TTMEMORYOPS_TD
#define GRAFT_DIALECT_TT_TTMEMORYOPS_TD

include "graft/Dialect/TT/TTBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"

defvar TT_Reads = [MemRead<GlobalMemory>];
defvar TT_Writes = [MemWrite<GlobalMemory>];
defvar TT_Updates = [MemRead<GlobalMemory>, MemWrite<GlobalMemory>];

defvar TT_CacheHints = (ins
    DefaultValuedAttr<TT_CacheModifierAttr,
                      "::mlir::triton::CacheModifier::NONE">:$cache,
    DefaultValuedAttr<TT_EvictionPolicyAttr,
                      "::mlir::triton::EvictionPolicy::NORMAL">:$evict);
defvar TT_Ordering = (ins TT_MemSemanticAttr:$sem, TT_MemSyncScopeAttr:$scope);
defvar TT_BoundaryCheck =
    DefaultValuedAttr<DenseI32ArrayAttr, "::llvm::ArrayRef<int32_t>{}">;

class TT_IsPointee<string value> : TypesMatchWith<
    value # " has the type pointed to", "ptr", value, "getPointeeType($_self)">;
def TT_MaskFitsPointer : OptionalTypesMatchWith<
    "mask has the shape of the pointer", "ptr", "mask",
    "getI1SameShape(getPointeeType($_self))">;
def TT_OtherFitsPointer : OptionalTypesMatchWith<
    "other has the type pointed to", "ptr", "other", "getPointeeType($_self)">;

def TT_AddPtrOp : TT_Op<"addptr", [Pure, Elementwise,
                                   SameOperandsAndResultShape,
                                   AllTypesMatch<["ptr", "result"]>]> {
  let arguments = (ins TT_PtrLike:$ptr, TT_IntLike:$offset);
  let results = (outs TT_PtrLike:$result);
  let assemblyFormat =
      "$ptr `,` $offset attr-dict `:` type($result) `,` type($offset)";
  let hasFolder = 1;
}

def TT_LoadOp : TT_Op<"load", [
    AttrSizedOperandSegments, TT_IsPointee<"result">, TT_MaskFitsPointer,
    TT_OtherFitsPointer, DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let arguments = !con(
      (ins TT_PtrLike:$ptr, Optional<TT_BoolLike>:$mask,
           Optional<TT_Type>:$other, TT_BoundaryCheck:$boundaryCheck,
           OptionalAttr<TT_PaddingOptionAttr>:$padding),
      TT_CacheHints, (ins DefaultValuedAttr<BoolAttr, "false">:$isVolatile));
  let results = (outs TT_Type:$result);
  defvar hints = (ins "CacheModifier":$cache, "EvictionPolicy":$evict,
                      "bool":$isVolatile);
  let builders = [
    OpBuilder<!con((ins "Value":$ptr), hints), [{
      build($_builder, $_state, ptr, {}, {}, cache, evict, isVolatile);
    }]>,
    OpBuilder<!con((ins "Value":$ptr, "Value":$mask), hints), [{
      build($_builder, $_state, ptr, mask, {}, cache, evict, isVolatile);
    }]>,
    OpBuilder<!con((ins "Value":$ptr, "Value":$mask, "Value":$other), hints), [{
      build($_builder, $_state, getPointeeType(ptr.getType()), ptr, mask, other,
            ArrayRef<int32_t>(), PaddingOptionAttr(), cache, evict, isVolatile);
    }]>
  ];
  let assemblyFormat = [{
    $ptr (`,` $mask^)? (`,` $other^)?
    oilist(`cacheModifier` `=` $cache | `evictionPolicy` `=` $evict)
    attr-dict `:` type($ptr)
  }];
}

def TT_StoreOp : TT_Op<"store", [TT_IsPointee<"value">, TT_MaskFitsPointer]> {
  let arguments = !con(
      (ins Arg<TT_PtrLike, "", TT_Writes>:$ptr, TT_Type:$value,
           Optional<TT_BoolLike>:$mask, TT_BoundaryCheck:$boundaryCheck),
      TT_CacheHints, (ins UnitAttr:$ignore_cta));
  defvar hints = (ins "CacheModifier":$cache, "EvictionPolicy":$evict);
  let builders = [
    OpBuilder<!con((ins "Value":$ptr, "Value":$value), hints), [{
      build($_builder, $_state, ptr, value, Value(), cache, evict);
    }]>,
    OpBuilder<!con((ins "Value":$ptr, "Value":$value, "Value":$mask), hints), [{
      build($_builder, $_state, ptr, value, mask, ArrayRef<int32_t>(), cache,
            evict);
    }]>
  ];
  let assemblyFormat = [{
    $ptr `,` $value (`,` $mask^)?
    oilist(`cacheModifier` `=` $cache | `evictionPolicy` `=` $evict)
    attr-dict `:` type($ptr)
  }];
}

// Atomics. All of them count as writes, since they order other accesses.

def TT_AtomicRMWOp : TT_Op<"atomic_rmw", [SameOperandsAndResultShape]> {
  let arguments = !con(
      (ins TT_AtomicRMWAttr:$atomic_rmw_op,
           Arg<TT_PtrLike, "", TT_Updates>:$ptr, TT_Type:$val,
           Optional<TT_BoolLike>:$mask), TT_Ordering);
  let results = (outs TT_Type:$result);
  let assemblyFormat = [{
    $atomic_rmw_op `,` $sem `,` $scope `,` $ptr `,` $val (`,` $mask^)? attr-dict
    `:` functional-type(operands, $result)
  }];
}

def TT_AtomicCASOp : TT_Op<"atomic_cas", [SameOperandsAndResultShape]> {
  let arguments = !con((ins Arg<TT_PtrLike, "", TT_Updates>:$ptr, TT_Type:$cmp,
                            TT_Type:$val), TT_Ordering);
  let results = (outs TT_Type:$result);
  let assemblyFormat = [{
    $sem `,` $scope `,` $ptr `,` $cmp `,` $val attr-dict
    `:` functional-type(operands, $result)
  }];
}

def TT_AtomicLoadOp : TT_Op<"atomic_load"> {
  let arguments = !con((ins Arg<TT_PtrLike, "", TT_Updates>:$ptr,
                            Optional<TT_BoolLike>:$mask), TT_Ordering);
  let results = (outs TT_Type:$result);
}

def TT_AtomicStoreOp : TT_Op<"atomic_store"> {
  let arguments = !con((ins Arg<TT_PtrLike, "", TT_Updates>:$ptr,
                            TT_Type:$value, Optional<TT_BoolLike>:$mask),
                       TT_Ordering);
}

def TT_AtomicPollOp : TT_Op<"atomic_poll"> {
  let arguments = !con((ins Arg<TT_PtrLike, "", TT_Updates>:$ptr,
                            TT_Type:$expected, Optional<I64>:$timeout),
                       TT_Ordering);
  let results = (outs TT_BoolLike:$result);
}

// Block pointers

def TT_MakeTensorPtrOp
    : TT_Op<"make_tensor_ptr", [Pure, SameVariadicOperandSize]> {
  let arguments = (ins TT_PointerType:$base, Variadic<I64>:$shape,
                       Variadic<I64>:$strides, Variadic<I32>:$offsets,
                       DenseI32ArrayAttr:$order);
  let results = (outs TT_PointerType:$result);
}

def TT_AdvanceOp : TT_Op<"advance", [Pure, AllTypesMatch<["ptr", "result"]>]> {
  let arguments = (ins TT_PointerType:$ptr, Variadic<I32>:$offsets);
  let results = (outs TT_PointerType:$result);
}

// Descriptors

def TT_MakeTensorDescOp
    : TT_Op<"make_tensor_descriptor", [Pure, SameVariadicOperandSize]> {
  let arguments = (ins TT_PointerType:$base, Variadic<I32>:$shape,
      Variadic<I64>:$strides,
      DefaultValuedAttr<TT_PaddingOptionAttr,
                        "::mlir::triton::PaddingOption::PAD_ZERO">:$padding);
  let results = (outs TT_TensorDescType:$result);
}

def TT_DescriptorLoadOp : TT_Op<"descriptor_load"> {
  let arguments = !con((ins Arg<TT_TensorDescType, "", TT_Reads>:$desc,
                            Variadic<I32>:$indices), TT_CacheHints);
  let results = (outs TT_Tensor:$result);
}

def TT_DescriptorStoreOp : TT_Op<"descriptor_store"> {
  let arguments = (ins Arg<TT_TensorDescType, "", TT_Updates>:$desc,
                       TT_Tensor:$src, Variadic<I32>:$indices);
}

def TT_DescriptorReduceOp : TT_Op<"descriptor_reduce"> {
  let arguments = (ins TT_DescriptorReduceKindAttr:$kind,
                       Arg<TT_TensorDescType, "", TT_Updates>:$desc,
                       TT_Tensor:$src, Variadic<I32>:$indices);
}

def TT_DescriptorGatherOp : TT_Op<"descriptor_gather"> {
  let arguments = (ins Arg<TT_TensorDescType, "", TT_Reads>:$desc,
                       TT_IntTensor:$x_offsets, I32:$y_offset);
  let results = (outs TT_Tensor:$result);
}

def TT_DescriptorScatterOp : TT_Op<"descriptor_scatter"> {
  let arguments = (ins Arg<TT_TensorDescType, "", TT_Updates>:$desc,
                       TT_IntTensor:$x_offsets, I32:$y_offset, TT_Tensor:$src);
}

#endif // GRAFT_DIALECT_TT_TTMEMORYOPS_TD
