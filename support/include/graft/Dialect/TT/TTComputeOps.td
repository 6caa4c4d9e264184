//===- TTComputeOps.td - Ops that compute on scalars and blocks -----------===//

#ifndef GRAFT_DIALECT_TT_TTCOMPUTEOPS_TD
#define GRAFT_DIALECT_TT_TTCOMPUTEOPS_TD

include "graft/Dialect/TT/TTBase.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"

// Elementwise

class TT_CastOp<string mnemonic, Type from, Type to>
    : TT_Op<mnemonic, [Elementwise, SameOperandsAndResultShape, Pure]> {
  let arguments = (ins from:$src);
  let results = (outs to:$result);
  let assemblyFormat = "$src attr-dict `:` type($src) `->` type($result)";
}

def TT_IntToPtrOp : TT_CastOp<"int_to_ptr", TT_IntLike, TT_PtrLike>;
def TT_PtrToIntOp : TT_CastOp<"ptr_to_int", TT_PtrLike, TT_IntLike>;
def TT_BitcastOp : TT_CastOp<"bitcast", TT_Type, TT_Type>;

def TT_FpToFpOp : TT_CastOp<"fp_to_fp", TT_FloatLike, TT_FloatLike> {
  let arguments = (ins TT_FloatLike:$src,
                       OptionalAttr<TT_RoundingModeAttr>:$rounding);
  let assemblyFormat = [{
    $src attr-dict (`,` `rounding` `=` $rounding^)?
    `:` type($src) `->` type($result)
  }];
}

class TT_MathOp<string mnemonic, Type type, dag inputs>
    : TT_Op<mnemonic, [Elementwise, SameOperandsAndResultType, Pure]> {
  let arguments = inputs;
  let results = (outs type:$result);
  let assemblyFormat = "operands attr-dict `:` type($result)";
}

class TT_BinaryOp<string mnemonic, Type type>
    : TT_MathOp<mnemonic, type, (ins type:$x, type:$y)>;

def TT_PreciseSqrtOp
    : TT_MathOp<"precise_sqrt", TT_FloatLike, (ins TT_FloatLike:$x)>;
def TT_PreciseDivFOp : TT_BinaryOp<"precise_divf", TT_FloatLike>;
def TT_ApproxDivFOp : TT_BinaryOp<"approx_divf", TT_FloatLike>;
def TT_MulhiUIOp : TT_BinaryOp<"mulhiui", TT_IntLike>;

def TT_ClampFOp : TT_MathOp<"clampf", TT_FloatLike,
    (ins TT_FloatLike:$x, TT_FloatLike:$min, TT_FloatLike:$max,
         TT_PropagateNanAttr:$propagateNan)> {
  let assemblyFormat = [{
    $x `,` $min `,` $max `,` `propagateNan` `=` $propagateNan attr-dict
    `:` type($result)
  }];
}

class TT_MaybePureOp<string mnemonic>
    : TT_Op<mnemonic, [Elementwise, ConditionallySpeculatable,
                       DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let extraClassDeclaration = [{
    Speculation::Speculatability getSpeculatability() {
      return getPure() ? Speculation::Speculatable
                       : Speculation::NotSpeculatable;
    }
  }];
  let extraClassDefinition = [{
    void $cppClass::getEffects(
        SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
      if (getPure())
        return;
      effects.emplace_back(MemoryEffects::Read::get());
      effects.emplace_back(MemoryEffects::Write::get());
    }
  }];
}

def TT_ExternElementwiseOp : TT_MaybePureOp<"extern_elementwise"> {
  let arguments = (ins Variadic<TT_Type>:$srcs, StrAttr:$libname,
                       StrAttr:$libpath, StrAttr:$symbol, BoolAttr:$pure);
  let results = (outs TT_Type:$result);
  let assemblyFormat =
      "operands attr-dict `:` functional-type(operands, results)";
}

def TT_ElementwiseInlineAsmOp : TT_MaybePureOp<"elementwise_inline_asm"> {
  let arguments = (ins StrAttr:$asm_string, StrAttr:$constraints,
                       BoolAttr:$pure, I32Attr:$packed_element,
                       Variadic<TT_Type>:$args);
  let results = (outs Variadic<TT_Type>:$result);
  let assemblyFormat = [{
    $asm_string attr-dict ($args^ `:` type($args))? `->` type($result)
  }];
}

// Shapes

def TT_MakeRangeOp : TT_Op<"make_range", [Pure]> {
  let arguments = (ins I32Attr:$start, I32Attr:$end);
  let results = (outs RankedTensorOf<[I32]>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
  let hasVerifier = 1;
}

class TT_ShapeOp<string mnemonic, dag attributes = (ins), Type from = TT_Tensor,
                 Type to = TT_Tensor>
    : TT_Op<mnemonic, [Pure, SameOperandsAndResultElementType]> {
  let arguments = !con((ins from:$src), attributes);
  let results = (outs to:$result);
  let assemblyFormat = "$src attr-dict `:` type($src) `->` type($result)";
  let hasFolder = 1;
  let hasVerifier = 1;
}

def TT_SplatOp : TT_ShapeOp<"splat", (ins), TT_Element> {
  let hasVerifier = 0;
}

def TT_UnsplatOp : TT_ShapeOp<"unsplat", (ins), TT_Tensor, TT_Element> {
  let hasFolder = 0;
}

def TT_BroadcastOp : TT_ShapeOp<"broadcast">;

def TT_ExpandDimsOp : TT_ShapeOp<"expand_dims", (ins I32Attr:$axis)> {
  let builders = [OpBuilder<(ins "Value":$src, "int":$axis)>];
}

def TT_ReshapeOp : TT_ShapeOp<"reshape",
    (ins UnitAttr:$allow_reorder, UnitAttr:$efficient_layout)> {
  let builders = [OpBuilder<(ins "ArrayRef<int64_t>":$shape, "Value":$src,
                                 CArg<"bool", "false">:$allowReorder)>];
}

def TT_TransOp : TT_ShapeOp<"trans", (ins DenseI32ArrayAttr:$order)> {
  let builders = [OpBuilder<(ins "Value":$src, "ArrayRef<int32_t>":$order)>];
}

class TT_PairOp<string mnemonic>
    : TT_Op<mnemonic, [Pure, SameTypeOperands,
                       SameOperandsAndResultElementType]> {
  let arguments = (ins TT_Tensor:$lhs, TT_Tensor:$rhs);
  let results = (outs TT_Tensor:$result);
  let assemblyFormat =
      "$lhs `,` $rhs attr-dict `:` type($lhs) `->` type($result)";
}

def TT_CatOp : TT_PairOp<"cat">;

def TT_JoinOp : TT_PairOp<"join"> {
  let builders = [OpBuilder<(ins "Value":$lhs, "Value":$rhs)>];
  let hasVerifier = 1;
}

def TT_SplitOp : TT_Op<"split", [Pure, AllTypesMatch<["outLHS", "outRHS"]>]> {
  let arguments = (ins TT_Tensor:$src);
  let results = (outs TT_Tensor:$outLHS, TT_Tensor:$outRHS);
  let builders = [OpBuilder<(ins "Value":$src)>];
  let assemblyFormat = "$src attr-dict `:` type($src) `->` type($outLHS)";
  let hasVerifier = 1;
}

def TT_GatherOp : TT_Op<"gather", [Pure, AllShapesMatch<["indices", "result"]>,
                                   AllElementTypesMatch<["src", "result"]>]> {
  let arguments = (ins TT_Tensor:$src, TT_IntTensor:$indices, I32Attr:$axis,
                       UnitAttr:$efficient_layout);
  let results = (outs TT_Tensor:$result);
  let builders = [OpBuilder<(ins "Value":$src, "Value":$indices, "int":$axis)>];
  let assemblyFormat = [{
    $src `[` $indices `]` attr-dict `:` functional-type(operands, results)
  }];
  let hasVerifier = 1;
}

// Across a block

def TT_DotOp : TT_Op<"dot", [Pure, AllTypesMatch<["c", "d"]>]> {
  let arguments = (ins TT_Tensor:$a, TT_Tensor:$b, TT_Tensor:$c,
      DefaultValuedAttr<TT_InputPrecisionAttr,
                        "::mlir::triton::InputPrecision::IEEE">:$inputPrecision,
      DefaultValuedAttr<I32Attr, "0">:$maxNumImpreciseAcc);
  let results = (outs TT_Tensor:$d);
  let assemblyFormat = [{
    $a `,` $b `,` $c (`,` `inputPrecision` `=` $inputPrecision^)? attr-dict
    `:` type($a) `*` type($b) `->` type($d)
  }];
  let hasVerifier = 1;
}

def TT_DotScaledOp : TT_Op<"dot_scaled", [Pure, AttrSizedOperandSegments,
                                          AllTypesMatch<["c", "d"]>]> {
  let arguments = (ins TT_Tensor:$a, TT_Tensor:$b, TT_Tensor:$c,
                       Optional<TT_Tensor>:$a_scale,
                       Optional<TT_Tensor>:$b_scale,
                       TT_ScaleDotElemTypeAttr:$a_elem_type,
                       TT_ScaleDotElemTypeAttr:$b_elem_type, BoolAttr:$fastMath,
                       DefaultValuedAttr<BoolAttr, "true">:$lhs_k_pack,
                       DefaultValuedAttr<BoolAttr, "true">:$rhs_k_pack);
  let results = (outs TT_Tensor:$d);
}

def TT_HistogramOp : TT_Op<"histogram", [Pure]> {
  let arguments = (ins TT_IntTensor:$src, Optional<TT_BoolLike>:$mask);
  let results = (outs TT_IntTensor:$result);
}

class TT_RegionReturnOp<string mnemonic, string parent>
    : TT_Op<mnemonic, [HasParent<parent>, Pure, Terminator, ReturnLike]> {
  let arguments = (ins Variadic<AnyType>:$result);
  let assemblyFormat = "$result attr-dict `:` type($result)";
}

def TT_ReduceOp : TT_Op<"reduce", [RecursiveMemoryEffects,
                                   RecursivelySpeculatable, SingleBlock,
                                   SameOperandsShape]> {
  let arguments = (ins Variadic<TT_Tensor>:$srcs, I32Attr:$axis);
  let results = (outs Variadic<TT_Type>:$result);
  let regions = (region SizedRegion<1>:$combineOp);
  let builders = [OpBuilder<(ins "ValueRange":$srcs, "int":$axis)>];
  let extraClassDeclaration = [{
    /// The op that makes up the whole combiner, or null.
    Operation *getSingleCombiner();
  }];
  let hasRegionVerifier = 1;
}
def TT_ReduceReturnOp : TT_RegionReturnOp<"reduce.return", "ReduceOp">;

def TT_ScanOp : TT_Op<"scan", [RecursiveMemoryEffects, RecursivelySpeculatable,
                               SingleBlock, SameOperandsAndResultShape]> {
  let arguments = (ins Variadic<TT_Tensor>:$srcs, I32Attr:$axis,
                       BoolAttr:$reverse);
  let results = (outs Variadic<TT_Tensor>:$result);
  let regions = (region SizedRegion<1>:$combineOp);
  let hasRegionVerifier = 1;
}
def TT_ScanReturnOp : TT_RegionReturnOp<"scan.return", "ScanOp">;

def TT_MapElementwiseOp : TT_Op<"map_elementwise", [
    RecursiveMemoryEffects, SameOperandsAndResultShape]> {
  let arguments = (ins Variadic<TT_Tensor>:$srcs, I32Attr:$pack);
  let results = (outs Variadic<TT_Tensor>:$result);
  let regions = (region AnyRegion:$scalarOp);
}
def TT_MapElementwiseReturnOp
    : TT_RegionReturnOp<"map_elementwise.return", "MapElementwiseOp">;

#endif // GRAFT_DIALECT_TT_TTCOMPUTEOPS_TD
