// RUN: graft-opt --from-triton --pass=canonicalize --pass=cse %s | FileCheck %s --check-prefix=STABLE
// RUN: graft-opt --from-triton --pass=canonicalize --pass=cse --to-triton %s | FileCheck %s

// What a vendor's or a later Triton might print. None of it may be lost or folded.

#layout = #vendor.layout<{lanes = 7}>
#nested = #vendor.slice<{parent = #layout}>
"builtin.module"() ({
  // STABLE: tt.func @kernel
  // CHECK: "tt.func"() <{function_type = {{.*}}!tt.handle<3>{{.*}}, priority = 2 : i64, sym_name = "kernel"}>
  "tt.func"() <{function_type = (!tt.ptr<f32>, !tt.handle<3>, i8) -> (), priority = 2, sym_name = "kernel"}> ({
  ^bb0(%p: !tt.ptr<f32>, %handle: !tt.handle<3>, %byte: i8):
    %one = "arith.constant"() <{value = 1.0 : f32}> : () -> f32
    // STABLE: "opaque.arith.addf"
    // CHECK: "arith.addf"({{.*}}) <{roundingmode = 1 : i32}>
    %sum = "arith.addf"(%one, %one) <{roundingmode = 1 : i32}> : (f32, f32) -> f32
    // CHECK: "arith.mulf"({{.*}}) <{fastmath = #arith.fastmath<novel>}>
    %product = "arith.mulf"(%one, %one) <{fastmath = #arith.fastmath<novel>}> : (f32, f32) -> f32
    // CHECK: "arith.flip"({{.*}}) {vendor.mode = #arith.mode<odd>} : (f32) -> !arith.posit<8>
    %posit = "arith.flip"(%sum) {vendor.mode = #arith.mode<odd>} : (f32) -> !arith.posit<8>
    // CHECK: "tt.sparse"({{.*}}) <{hint = #tt.novel<"#layout">}> : (!tt.handle<3>) -> tensor<8xf32, #vendor.slice<{parent = #vendor.layout<{lanes = 7}>}>>
    %block = "tt.sparse"(%handle) <{hint = #tt.novel<"#layout">}> : (!tt.handle<3>) -> tensor<8xf32, #nested>
    // STABLE: tt.load {{.*}}graft.properties = {prefetch = 3 : i64}
    // CHECK: "tt.load"({{.*}}) <{{.*}}prefetch = 3 : i64}>
    %loaded = "tt.load"(%p) <{operandSegmentSizes = array<i32: 1, 0, 0>, prefetch = 3}> : (!tt.ptr<f32>) -> f32
    // A known property with an unknown value, and a known op with an extra operand.
    // CHECK: "tt.store"({{.*}}) <{cache = 99 : i32}>
    "tt.store"(%p, %loaded) <{cache = 99 : i32}> : (!tt.ptr<f32>, f32) -> ()
    // CHECK: "tt.splat"({{.*}}, {{.*}}) : (f32, i8)
    %splat = "tt.splat"(%one, %byte) : (f32, i8) -> tensor<4xf32>
    // STABLE: arith.extui
    // CHECK: "arith.extui"({{.*}}) <{nonNeg}>
    %wide = "arith.extui"(%byte) <{nonNeg}> : (i8) -> i32
    // CHECK: "tt.scope"
    // CHECK-NEXT: "scf.yield"
    "tt.scope"(%wide) ({
      "scf.yield"() : () -> ()
    }) : (i32) -> ()
    "tt.return"() : () -> ()
  }) : () -> ()
}) {vendor.target = #layout} : () -> ()
// CHECK: vendor.target = #vendor.layout<{lanes = 7}>
