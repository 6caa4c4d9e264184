// RUN: graft-opt --load=%errata --pass='errata{ids=descriptor-empty}' %s 2>&1 | FileCheck %s

!descriptor = !tt.tensordesc<tensor<32xf32>>

// CHECK-LABEL: @unknown
// CHECK: %[[SIZE:.*]] = arith.select %{{.*}}, %c1_i32, %arg1
// CHECK: tt.make_tensor_descriptor{{.*}}%[[SIZE]]
// CHECK: %[[START:.*]] = arith.select %{{.*}}, %c16_i32, %arg2
// CHECK: tt.descriptor_load{{.*}}%[[START]]
tt.func @unknown(%p: !tt.ptr<f32>, %n: i32, %i: i32, %one: i64) {
  %d = "tt.make_tensor_descriptor"(%p, %n, %one) : (!tt.ptr<f32>, i32, i64) -> !descriptor
  %x = "tt.descriptor_load"(%d, %i) : (!descriptor, i32) -> tensor<32xf32>
  tt.return
}

// CHECK-LABEL: @constant
// CHECK-NOT: arith.select
tt.func @constant(%p: !tt.ptr<f32>, %i: i32, %one: i64) {
  %n = arith.constant 64 : i32
  %d = "tt.make_tensor_descriptor"(%p, %n, %one) : (!tt.ptr<f32>, i32, i64) -> !descriptor
  %x = "tt.descriptor_load"(%d, %i) : (!descriptor, i32) -> tensor<32xf32>
  tt.return
}
