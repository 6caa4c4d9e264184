// RUN: graft-opt --load=%errata --pass='errata{ids=unproven-axes release=306}' %s 2>&1 | FileCheck %s

!row = tensor<32xi32>
!grid = tensor<32x32xi32>

// 17 * i is no multiple of 16, so its rows do not start at multiples of 4.
// CHECK-LABEL: @broken_run
// CHECK: arith.addi {{.*}}tt.divisibility = dense<1>
// CHECK: arith.divui {{.*}}tt.constancy = dense<1>
tt.func @broken_run() -> !grid {
  %four = arith.constant dense<4> : !grid
  %sixteen = arith.constant dense<16> : !row
  %i = tt.make_range {start = 0 : i32, end = 32 : i32} : !row
  %scaled = arith.muli %i, %sixteen : !row
  %first = arith.addi %scaled, %i : !row
  %column = tt.expand_dims %first {axis = 1 : i32} : !row -> tensor<32x1xi32>
  %line = tt.expand_dims %i {axis = 0 : i32} : !row -> tensor<1x32xi32>
  %down = tt.broadcast %column : tensor<32x1xi32> -> !grid
  %across = tt.broadcast %line : tensor<1x32xi32> -> !grid
  %cells = arith.addi %down, %across : !grid
  %groups = arith.divui %cells, %four : !grid
  tt.return %groups : !grid
}

// CHECK-LABEL: @true_run
// CHECK-NOT: tt.constancy
tt.func @true_run() -> !row {
  %four = arith.constant dense<4> : !row
  %i = tt.make_range {start = 0 : i32, end = 32 : i32} : !row
  %groups = arith.divui %i, %four : !row
  tt.return %groups : !row
}
