// RUN: graft-opt --load=%errata --pass='errata{ids=descriptor-small-stage}' %s 2>&1 | FileCheck %s

// CHECK-LABEL: @of_4
// CHECK: tt.num_stages = 1
tt.func @of_4(%d: !tt.tensordesc<tensor<4xf32>>, %n: i32) {
  scf.for %i = %n to %n step %n : i32 {
    %x = "tt.descriptor_load"(%d, %i) : (!tt.tensordesc<tensor<4xf32>>, i32) -> tensor<4xf32>
    %y = arith.addf %x, %x : tensor<4xf32>
  } {tt.num_stages = 3 : i32}
  tt.return
}

// CHECK-LABEL: @of_32
// CHECK: tt.num_stages = 3
tt.func @of_32(%d: !tt.tensordesc<tensor<32xf32>>, %n: i32) {
  scf.for %i = %n to %n step %n : i32 {
    %x = "tt.descriptor_load"(%d, %i) : (!tt.tensordesc<tensor<32xf32>>, i32) -> tensor<32xf32>
    %y = arith.addf %x, %x : tensor<32xf32>
  } {tt.num_stages = 3 : i32}
  tt.return
}
