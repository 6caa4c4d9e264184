// RUN: graft-opt --load=%errata --pass-pipeline='builtin.module(errata{ids=fp8-nan-minmax,signed-division})' %s | FileCheck %s

// A bound that is not zero needs no rule for ties.
// CHECK-LABEL: @clamp
// CHECK-NOT: arith.maximumf
// CHECK: arith.cmpf ogt
// CHECK-NOT: tt.bitcast
// CHECK: tt.fp_to_fp
tt.func @clamp(%x: tensor<8xf32>) -> tensor<8xf8E5M2> {
  %low = arith.constant dense<-2.0> : tensor<8xf32>
  %raised = arith.maximumf %low, %x : tensor<8xf32>
  %narrow = tt.fp_to_fp %raised, rounding = rtne : tensor<8xf32> -> tensor<8xf8E5M2>
  tt.return %narrow : tensor<8xf8E5M2>
}

// CHECK-LABEL: @quotients
// CHECK: arith.divsi {{[^{]*$}}
// CHECK: arith.divsi {{.*}}tt.constancy = dense<1>
tt.func @quotients() -> (tensor<64xi32>, tensor<64xi32>) {
  %eight = arith.constant dense<8> : tensor<64xi32>
  %lanes = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32>
  %shifted = arith.subi %lanes, %eight : tensor<64xi32>
  %safe = arith.divsi %lanes, %eight : tensor<64xi32>
  %hit = arith.divsi %shifted, %eight : tensor<64xi32>
  tt.return %safe, %hit : tensor<64xi32>, tensor<64xi32>
}
