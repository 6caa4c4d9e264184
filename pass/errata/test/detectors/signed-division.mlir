// RUN: graft-opt --load=%errata --pass='errata{ids=signed-division}' %s | FileCheck %s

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

// An offset that only rises is never negative, and one that falls may be.
// CHECK-LABEL: @carried
// CHECK: arith.remsi {{[^{]*$}}
// CHECK: arith.remsi {{.*}}tt.contiguity = dense<1>
tt.func @carried(%n: i32) {
  %one = arith.constant 1 : i32
  %eight = arith.constant dense<8> : tensor<64xi32>
  %lanes = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32>
  scf.for %i = %one to %n step %one iter_args(%up = %lanes, %down = %lanes)
      -> (tensor<64xi32>, tensor<64xi32>) : i32 {
    %safe = arith.remsi %up, %eight : tensor<64xi32>
    %hit = arith.remsi %down, %eight : tensor<64xi32>
    %higher = arith.addi %up, %eight : tensor<64xi32>
    %lower = arith.subi %down, %eight : tensor<64xi32>
    scf.yield %higher, %lower : tensor<64xi32>, tensor<64xi32>
  }
  tt.return
}

// CHECK-LABEL: @wraps_in_a_byte
// CHECK: arith.divsi {{.*}}tt.constancy
tt.func @wraps_in_a_byte() -> tensor<256xi8> {
  %four = arith.constant dense<4> : tensor<256xi8>
  %lanes = tt.make_range {start = 0 : i32, end = 256 : i32} : tensor<256xi32>
  %bytes = arith.trunci %lanes : tensor<256xi32> to tensor<256xi8>
  %quotients = arith.divsi %bytes, %four : tensor<256xi8>
  tt.return %quotients : tensor<256xi8>
}
