//===- TTProgramOps.td - Functions, the grid and debugging ----------------===//

#ifndef GRAFT_DIALECT_TT_TTPROGRAMOPS_TD
#define GRAFT_DIALECT_TT_TTPROGRAMOPS_TD

include "graft/Dialect/TT/TTBase.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/CallInterfaces.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/FunctionInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"

class TT_GridOp<string mnemonic> : TT_Op<mnemonic, [Pure]> {
  let arguments = (ins TT_ProgramDim:$axis);
  let results = (outs I32:$result);
  let builders = [OpBuilder<(ins "int":$axis), [{
    build($_builder, $_state, $_builder.getI32Type(), ProgramIDDim(axis));
  }]>];
  let extraClassDeclaration = [{
    int32_t getAxisAsInt() { return static_cast<int32_t>(getAxis()); }
  }];
  let assemblyFormat = "$axis attr-dict `:` type($result)";
}

def TT_GetProgramIdOp : TT_GridOp<"get_program_id">;
def TT_GetNumProgramsOp : TT_GridOp<"get_num_programs">;

def TT_PrintOp : TT_Op<"print", [MemoryEffects<[MemWrite<GlobalMemory>]>]> {
  let arguments = (ins StrAttr:$prefix, BoolAttr:$hex, Variadic<TT_Type>:$args,
                       DenseI32ArrayAttr:$isSigned);
  let assemblyFormat = "$prefix attr-dict (`:` $args^ `:` type($args))?";
}

def TT_AssertOp : TT_Op<"assert", [MemoryEffects<[MemWrite<GlobalMemory>]>]> {
  let arguments = (ins TT_BoolLike:$condition, StrAttr:$message);
  let assemblyFormat = "$condition `,` $message attr-dict `:` type($condition)";
}

def TT_AssumeOp : TT_Op<"assume", [MemoryEffects<[MemWrite]>]> {
  let summary = "`tl.assume`, which Triton spells `llvm.intr.assume`";
  let arguments = (ins I1:$cond);
  let assemblyFormat = "$cond attr-dict";
}

class TT_FenceOp<string mnemonic> : TT_Op<mnemonic, [
    MemoryEffects<[MemRead<GlobalMemory>, MemWrite<GlobalMemory>]>]> {
  let assemblyFormat = "attr-dict";
}

def TT_BarrierOp : TT_FenceOp<"barrier"> {
  let summary = "What Triton spells `gpu.barrier` or `ttg.barrier`";
}
def TT_GridDependencyWaitOp : TT_FenceOp<"grid_dependency_wait">;
def TT_GridDependencyLaunchDependentsOp
    : TT_FenceOp<"grid_dependency_launch_dependents">;

def TT_FuncOp : TT_Op<"func", [AutomaticAllocationScope, FunctionOpInterface,
                               IsolatedFromAbove]> {
  let arguments = (ins SymbolNameAttr:$sym_name,
                       TypeAttrOf<FunctionType>:$function_type,
                       OptionalAttr<StrAttr>:$sym_visibility,
                       OptionalAttr<DictArrayAttr>:$arg_attrs,
                       OptionalAttr<DictArrayAttr>:$res_attrs);
  let regions = (region AnyRegion:$body);
  let builders = [OpBuilder<(ins "StringRef":$name, "FunctionType":$type), [{
    build($_builder, $_state, name, type, StringAttr(), ArrayAttr(),
          ArrayAttr());
  }]>];
  let extraClassDeclaration = [{
    Region *getCallableRegion() { return isExternal() ? nullptr : &getBody(); }
    ArrayRef<Type> getArgumentTypes() { return getFunctionType().getInputs(); }
    ArrayRef<Type> getResultTypes() { return getFunctionType().getResults(); }
    bool isDeclaration() { return isExternal(); }
  }];
  let hasCustomAssemblyFormat = 1;
}

def TT_CallOp : TT_Op<"call", [
    CallOpInterface, DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let arguments = (ins FlatSymbolRefAttr:$callee, Variadic<AnyType>:$operands,
                       OptionalAttr<DictArrayAttr>:$arg_attrs,
                       OptionalAttr<DictArrayAttr>:$res_attrs);
  let results = (outs Variadic<AnyType>);
  let builders = [OpBuilder<(ins "StringRef":$callee, "TypeRange":$results,
                                 "ValueRange":$operands), [{
    build($_builder, $_state, results, callee, operands, ArrayAttr(),
          ArrayAttr());
  }]>];
  let extraClassDeclaration = [{
    operand_range getArgOperands() { return getOperands(); }
    MutableOperandRange getArgOperandsMutable() { return getOperandsMutable(); }
    CallInterfaceCallable getCallableForCallee() { return getCalleeAttr(); }
    void setCalleeFromCallable(CallInterfaceCallable callee) {
      setCalleeAttr(cast<FlatSymbolRefAttr>(cast<SymbolRefAttr>(callee)));
    }
    /// These start at the module. MLIR would stop at an unregistered op with
    /// one region, such as a lone partition, which may be a symbol table.
    Operation *resolveCallable();
    Operation *resolveCallableInTable(SymbolTableCollection *symbols);
  }];
  let assemblyFormat = [{
    $callee `(` $operands `)` attr-dict `:` functional-type($operands, results)
  }];
}

def TT_ReturnOp : TT_Op<"return", [Pure, HasParent<"FuncOp">, ReturnLike,
                                   Terminator]> {
  let arguments = (ins Variadic<AnyType>:$srcs);
  let builders = [OpBuilder<(ins), [{
    build($_builder, $_state, ValueRange());
  }]>];
  let assemblyFormat = "attr-dict ($srcs^ `:` type($srcs))?";
  let hasVerifier = 1;
}

#endif // GRAFT_DIALECT_TT_TTPROGRAMOPS_TD
