// RUN: graft-opt --load=%errata --pass='errata{ids=descriptor-kept}' %s 2>&1 | FileCheck %s

!descriptor = !tt.tensordesc<tensor<32xf32>>

// CHECK-LABEL: @read_later
// CHECK: scf.if
// CHECK-COUNT-2: tt.make_tensor_descriptor
tt.func @read_later(%first: !descriptor, %p: !tt.ptr<f32>, %n: i32, %one: i64) {
  scf.for %i = %n to %n step %n iter_args(%old = %first) -> !descriptor : i32 {
    %new = "tt.make_tensor_descriptor"(%p, %i, %one) : (!tt.ptr<f32>, i32, i64) -> !descriptor
    %x = "tt.descriptor_load"(%old, %i) : (!descriptor, i32) -> tensor<32xf32>
    scf.yield %new : !descriptor
  }
  tt.return
}

// CHECK-LABEL: @read_first
// CHECK-NOT: scf.if
tt.func @read_first(%first: !descriptor, %p: !tt.ptr<f32>, %n: i32, %one: i64) {
  scf.for %i = %n to %n step %n iter_args(%old = %first) -> !descriptor : i32 {
    %x = "tt.descriptor_load"(%old, %i) : (!descriptor, i32) -> tensor<32xf32>
    %new = "tt.make_tensor_descriptor"(%p, %i, %one) : (!tt.ptr<f32>, i32, i64) -> !descriptor
    scf.yield %new : !descriptor
  }
  tt.return
}
