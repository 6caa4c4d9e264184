//===- TTBase.td - The stable tt dialect, its types and enums -------------===//

#ifndef GRAFT_DIALECT_TT_TTBASE_TD
#define GRAFT_DIALECT_TT_TTBASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Triton_Dialect : Dialect {
  let name = "tt";
  let cppNamespace = "::mlir::triton";
  let summary = "Triton's IR, in one spelling for every release";
  let description = [{
    Op, class and accessor names are upstream's. The dialect is the union of
    the supported releases, so a pass should create only the ops that the
    release at hand has. Verifiers ignore tensor encodings, which are opaque.
  }];
  let dependentDialects = [
    "arith::ArithDialect", "cf::ControlFlowDialect", "math::MathDialect",
    "scf::SCFDialect", "ub::UBDialect"
  ];
  let hasConstantMaterializer = 1;
  let useDefaultTypePrinterParser = 1;
}

def TT_PointerType : TypeDef<Triton_Dialect, "Pointer"> {
  let mnemonic = "ptr";
  let summary = "pointer to a scalar, or to a block of a tensor";
  let parameters = (ins "Type":$pointeeType,
                        DefaultValuedParameter<"int", "1">:$addressSpace);
  let builders = [TypeBuilderWithInferredContext<
      (ins "Type":$pointeeType, CArg<"int", "1">:$addressSpace), [{
    return $_get(pointeeType.getContext(), pointeeType, addressSpace);
  }]>];
  let assemblyFormat = "`<` $pointeeType (`,` $addressSpace^)? `>`";
}

def TT_TensorDescType : TypeDef<Triton_Dialect, "TensorDesc"> {
  let mnemonic = "tensordesc";
  let summary = "tensor descriptor";
  let parameters = (ins "RankedTensorType":$blockType);
  let assemblyFormat = "`<` $blockType `>`";
}

class TT_OrTensorOf<Type element>
    : AnyTypeOf<[element, RankedTensorOf<[element]>]>;
def TT_Int : AnyTypeOf<[AnySignlessInteger], "integer">;
def TT_Element : AnyTypeOf<[TT_Int, AnyFloat, TT_PointerType]>;
def TT_Tensor : RankedTensorOf<[TT_Element]>;
def TT_IntTensor : RankedTensorOf<[TT_Int]>;
def TT_Type : TT_OrTensorOf<TT_Element>;
def TT_BoolLike : TT_OrTensorOf<I1>;
def TT_IntLike : TT_OrTensorOf<TT_Int>;
def TT_FloatLike : TT_OrTensorOf<AnyFloat>;
def TT_PtrLike : TT_OrTensorOf<TT_PointerType>;

def GlobalMemory : Resource<"::mlir::triton::GlobalMemory">;

class TT_Op<string mnemonic, list<Trait> traits = []>
    : Op<Triton_Dialect, mnemonic, traits>;

class TT_Case<string symbol, int value, string text = !tolower(symbol)>
    : I32EnumAttrCase<symbol, value, text>;
class TT_Enum<string name, list<I32EnumAttrCase> cases>
    : I32EnumAttr<name, name, cases> {
  let cppNamespace = "::mlir::triton";
}

def TT_CacheModifierAttr : TT_Enum<"CacheModifier", [
  TT_Case<"NONE", 1>, TT_Case<"CA", 2>, TT_Case<"CG", 3>, TT_Case<"WB", 4>,
  TT_Case<"CS", 5>, TT_Case<"WT", 6>, TT_Case<"CV", 7>]>;
def TT_EvictionPolicyAttr : TT_Enum<"EvictionPolicy", [
  TT_Case<"NORMAL", 1, "evict_normal">, TT_Case<"EVICT_FIRST", 2>,
  TT_Case<"EVICT_LAST", 3>]>;
def TT_MemSemanticAttr : TT_Enum<"MemSemantic", [
  TT_Case<"RELAXED", 1>, TT_Case<"ACQUIRE", 2>, TT_Case<"RELEASE", 3>,
  TT_Case<"ACQUIRE_RELEASE", 4, "acq_rel">]>;
def TT_MemSyncScopeAttr : TT_Enum<"MemSyncScope", [
  TT_Case<"GPU", 1>, TT_Case<"CTA", 2>, TT_Case<"SYSTEM", 3, "sys">]>;
def TT_PaddingOptionAttr : TT_Enum<"PaddingOption", [
  TT_Case<"PAD_ZERO", 1, "zero">, TT_Case<"PAD_NAN", 2, "nan">]>;
def TT_AtomicRMWAttr : TT_Enum<"RMWOp", [
  TT_Case<"AND", 1>, TT_Case<"OR", 2>, TT_Case<"XOR", 3>, TT_Case<"ADD", 4>,
  TT_Case<"FADD", 5>, TT_Case<"MAX", 6>, TT_Case<"MIN", 7>, TT_Case<"UMAX", 8>,
  TT_Case<"UMIN", 9>, TT_Case<"XCHG", 10, "exch">]>;
def TT_DescriptorReduceKindAttr : TT_Enum<"DescriptorReduceKind", [
  TT_Case<"ADD", 1>, TT_Case<"MIN", 2>, TT_Case<"MAX", 3>, TT_Case<"INC", 4>,
  TT_Case<"DEC", 5>, TT_Case<"AND", 6>, TT_Case<"OR", 7>, TT_Case<"XOR", 8>]>;
def TT_ProgramDim : TT_Enum<"ProgramIDDim", [
  TT_Case<"X", 0>, TT_Case<"Y", 1>, TT_Case<"Z", 2>]>;
def TT_RoundingModeAttr : TT_Enum<"RoundingMode", [
  TT_Case<"RTZ", 0>, TT_Case<"RTNE", 1>]>;
def TT_PropagateNanAttr : TT_Enum<"PropagateNan", [
  TT_Case<"NONE", 0>, TT_Case<"ALL", 0xFFFF>]>;
def TT_InputPrecisionAttr : TT_Enum<"InputPrecision", [
  TT_Case<"TF32", 0>, TT_Case<"TF32x3", 1>, TT_Case<"IEEE", 2>,
  TT_Case<"BF16x3", 3>, TT_Case<"BF16x6", 4>]>;
def TT_ScaleDotElemTypeAttr : TT_Enum<"ScaleDotElemType", [
  TT_Case<"E4M3", 0>, TT_Case<"E5M2", 1>, TT_Case<"E2M3", 2>,
  TT_Case<"E3M2", 3>, TT_Case<"E2M1", 4>, TT_Case<"BF16", 5>,
  TT_Case<"FP16", 6>]>;

#endif // GRAFT_DIALECT_TT_TTBASE_TD
