// RUN: graft-opt --load=%errata --pass='errata{ids=descriptor-store-order}' %s 2>&1 | FileCheck %s

!tile = tensor<64xi32>

// CHECK-LABEL: @publishes
// CHECK: tt.descriptor_store
// CHECK-NEXT: cp.async.bulk.wait_group 0; fence.proxy.async
// CHECK-NEXT: tt.barrier
tt.func @publishes(%d: !tt.tensordesc<!tile>, %x: !tile, %flag: !tt.ptr<i32>, %n: i32) {
  "tt.descriptor_store"(%d, %x, %n) : (!tt.tensordesc<!tile>, !tile, i32) -> ()
  %old = tt.atomic_rmw exch, release, gpu, %flag, %n : (!tt.ptr<i32>, i32) -> i32
  tt.return
}

// CHECK-LABEL: @updates_in_place
// CHECK-NOT: tt.barrier
tt.func @updates_in_place(%d: !tt.tensordesc<!tile>, %n: i32) {
  scf.for %i = %n to %n step %n : i32 {
    %x = "tt.descriptor_load"(%d, %i) : (!tt.tensordesc<!tile>, i32) -> !tile
    "tt.descriptor_store"(%d, %x, %i) : (!tt.tensordesc<!tile>, !tile, i32) -> ()
  }
  tt.return
}
