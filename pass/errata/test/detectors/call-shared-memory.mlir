// RUN: graft-opt --load=%errata --pass='errata{ids=call-shared-memory}' %s 2>&1 | FileCheck %s

tt.func private @counts(%p: !tt.ptr<i32>, %n: i32) -> i32 {
  %old = tt.atomic_rmw add, relaxed, gpu, %p, %n : (!tt.ptr<i32>, i32) -> i32
  tt.return %old : i32
}

// CHECK: @holds_a_buffer{{.*}}allocation.offset = 0
// CHECK: tt.barrier
// CHECK-NEXT: tt.call
// CHECK-NEXT: tt.barrier
tt.func @holds_a_buffer(%p: !tt.ptr<i32>, %n: i32) {
  %buffer = "ttg.local_alloc"() : () -> !ttg.memdesc<8xi32, #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>, #ttg.shared_memory, mutable>
  %old = tt.call @counts(%p, %n) : (!tt.ptr<i32>, i32) -> i32
  tt.return
}
