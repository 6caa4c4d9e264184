// RUN: graft-opt --load=%errata --pass='errata{ids=warp-specialize-unproven}' %s 2>&1 | FileCheck %s

!tile = tensor<128x128xf16>

// CHECK-LABEL: @counted
// CHECK-NOT: tt.warp_specialize
tt.func @counted(%d: !tt.tensordesc<!tile>, %out: !tt.tensordesc<!tile>, %p: !tt.ptr<i32>, %n: i32) {
  %zeros = arith.constant dense<0.0> : !tile
  scf.for %i = %n to %n step %n : i32 {
    %x = "tt.descriptor_load"(%d, %i, %n) : (!tt.tensordesc<!tile>, i32, i32) -> !tile
    %square = tt.dot %x, %x, %zeros : !tile * !tile -> !tile
    "tt.descriptor_store"(%out, %square, %i, %n) : (!tt.tensordesc<!tile>, !tile, i32, i32) -> ()
  } {tt.warp_specialize}
  %old = tt.atomic_rmw add, relaxed, gpu, %p, %n : (!tt.ptr<i32>, i32) -> i32
  tt.return
}

// CHECK-LABEL: @plain
// CHECK: tt.warp_specialize
tt.func @plain(%d: !tt.tensordesc<!tile>, %out: !tt.tensordesc<!tile>, %p: !tt.ptr<i32>, %n: i32) {
  %zeros = arith.constant dense<0.0> : !tile
  scf.for %i = %n to %n step %n : i32 {
    %x = "tt.descriptor_load"(%d, %i, %n) : (!tt.tensordesc<!tile>, i32, i32) -> !tile
    %square = tt.dot %x, %x, %zeros : !tile * !tile -> !tile
    "tt.descriptor_store"(%out, %square, %i, %n) : (!tt.tensordesc<!tile>, !tile, i32, i32) -> ()
  } {tt.warp_specialize}

  tt.return
}

// CHECK-LABEL: @diagonal
// CHECK-NOT: tt.warp_specialize
tt.func @diagonal(%d: !tt.tensordesc<!tile>, %out: !tt.tensordesc<!tile>, %n: i32) {
  %zeros = arith.constant dense<0.0> : !tile
  scf.for %i = %n to %n step %n : i32 {
    %x = "tt.descriptor_load"(%d, %i, %i) : (!tt.tensordesc<!tile>, i32, i32) -> !tile
    %square = tt.dot %x, %x, %zeros : !tile * !tile -> !tile
    "tt.descriptor_store"(%out, %square, %i, %n) : (!tt.tensordesc<!tile>, !tile, i32, i32) -> ()
  } {tt.warp_specialize}
  tt.return
}
