// RUN: graft-cpu --pass=cpu-keep-claims --pass=cpu-drop-hints %s | FileCheck %s
// RUN: graft-cpu --pass='cpu-keep-claims{hints=false barriers=false}' %s | FileCheck %s --check-prefix=FEWER

// CHECK-LABEL: @claims
// CHECK: %[[SUM:.*]] = arith.addi
// CHECK-NEXT: "graft.hint"(%[[SUM]]) {multiple_of = array<i32: 16>}
// CHECK: "graft.check"({{.*}}) {fatal = 1 : i32, kind = "assume"}
// CHECK-NEXT: "graft.event"() {depth = 0 : i32, event = 0 : i32}
// CHECK: "graft.check"({{.*}}) {fatal = 1 : i32, kind = "assert", message = "too small"}
// CHECK-NOT: tt.assert
// FEWER-NOT: {{graft.hint|graft.event|"assume"}}
// FEWER: kind = "assert"
tt.func @claims(%n: i32, %holds: i1) -> i32 {
  %sum = arith.addi %n, %n {tt.divisibility = dense<16> : tensor<1xi32>} : i32
  tt.assume %holds
  tt.barrier
  tt.assert %holds, "too small" : i1
  tt.return %sum : i32
}

// CHECK-LABEL: @fenced
// CHECK: tt.atomic_rmw add, acq_rel
tt.func @fenced(%p: !tt.ptr<i32>, %n: i32) {
  tt.barrier {graft.fence}
  %old = tt.atomic_rmw add, relaxed, gpu, %p, %n : (!tt.ptr<i32>, i32) -> i32
  tt.return
}
