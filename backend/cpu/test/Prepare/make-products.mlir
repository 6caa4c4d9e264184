// RUN: graft-cpu --pass=cpu-lower-dots --pass='cpu-make-products{half-dots}' --verify-diagnostics %s | FileCheck %s

!block = tensor<32x32xf32>
!halves = tensor<32x32xbf16>
!pointers = tensor<32x32x!tt.ptr<bf16>>

// The loop carries nothing, and what it reads lasts for the launch.
// CHECK-LABEL: @loop
// CHECK: %[[ROWS:.*]] = "tt.reduce"
// CHECK: %[[SUMS:.*]] = "graft.sums"()
// CHECK-NEXT: %[[PRODUCT:.*]] = "graft.begin_product"(%[[SUMS]], %[[ROWS]], %c32
// CHECK-NEXT: scf.for
// CHECK-NOT: iter_args
// CHECK-NEXT: %[[X:.*]] = tt.load
// CHECK-NEXT: "graft.add_factors"(%[[X]], %[[X]], %[[PRODUCT]], {{.*}} {lifetimes = array<i64: 2, 2>}
// CHECK-NEXT: }
// CHECK-NEXT: "graft.finish_product"
// CHECK: tt.store %{{.*}}, %[[SUMS]]
tt.func @loop(%p: !pointers, %out: tensor<32x32x!tt.ptr<f32>>, %rows: tensor<32x1xi1>, %n: i32, %step: i32) {
  %zero = arith.constant dense<0.0> : !block
  %total = scf.for %i = %step to %n step %step iter_args(%sum = %zero) -> !block : i32 {
    %x = tt.load %p : !pointers
    %y = tt.trans %x {order = array<i32: 1, 0>} : !halves -> !halves
    // expected-remark @below {{take subnormal numbers as zero}}
    %next = tt.dot %x, %y, %sum : !halves * !halves -> !block
    scf.yield %next : !block
  }
  %mask = tt.broadcast %rows : tensor<32x1xi1> -> tensor<32x32xi1>
  tt.store %out, %total, %mask : tensor<32x32x!tt.ptr<f32>>
  tt.return
}

// CHECK-LABEL: @after_store
// CHECK: "graft.note_store"(%arg0)
// CHECK-NEXT: tt.store
// CHECK: "graft.sums"(%arg1)
// CHECK-NOT: graft.finish_product
tt.func @after_store(%p: tensor<32x32x!tt.ptr<f32>>, %c: !block) -> !block {
  tt.store %p, %c : tensor<32x32x!tt.ptr<f32>>
  %x = tt.load %p : tensor<32x32x!tt.ptr<f32>>
  %d = tt.dot %x, %x, %c : !block * !block -> !block
  tt.return %d : !block
}

// CHECK-LABEL: @tiny
// CHECK-NEXT: tt.dot
tt.func @tiny(%x: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %d = tt.dot %x, %x, %x : tensor<16x16xf32> * tensor<16x16xf32> -> tensor<16x16xf32>
  tt.return %d : tensor<16x16xf32>
}
