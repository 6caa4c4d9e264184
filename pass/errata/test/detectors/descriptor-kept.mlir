// RUN: graft-opt --load=%errata --pass='errata{ids=descriptor-kept}' %s 2>&1 | FileCheck %s

!descriptor = !tt.tensordesc<tensor<32xf32>>

// CHECK-LABEL: @read_later
// CHECK: scf.for {{.*}} iter_args(%[[SIZE:.*]] = %{{.*}}) -> (i32)
// CHECK-NEXT: tt.make_tensor_descriptor{{.*}}%[[SIZE]]
// CHECK-NEXT: tt.descriptor_load
tt.func @read_later(%p: !tt.ptr<f32>, %n: i32, %end: i32, %one: i64, %out: tensor<32x!tt.ptr<f32>>) {
  %first = "tt.make_tensor_descriptor"(%p, %n, %one) : (!tt.ptr<f32>, i32, i64) -> !descriptor
  scf.for %i = %n to %end step %n iter_args(%old = %first) -> !descriptor : i32 {
    %new = "tt.make_tensor_descriptor"(%p, %i, %one) : (!tt.ptr<f32>, i32, i64) -> !descriptor
    %x = "tt.descriptor_load"(%old, %i) : (!descriptor, i32) -> tensor<32xf32>
    tt.store %out, %x : tensor<32x!tt.ptr<f32>>
    scf.yield %new : !descriptor
  }
  tt.return
}
