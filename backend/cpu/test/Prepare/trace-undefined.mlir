// RUN: graft-cpu --pass=cpu-trace-undefined --pass=cpu-simplify %s | FileCheck %s

// The shadow goes round the loop with its value. 16385 is source 1, unexcused.
// CHECK-LABEL: @carried
// CHECK-SAME: graft.sources = [{at = {{.*}}, kind = "load"}]
// CHECK: %[[SHADOW:.*]] = arith.select %arg1, %c0_i16, %c16385_i16
// CHECK: %[[LOOP:.*]]:4 = scf.for {{.*}}, %{{.*}} = %[[SHADOW]], %{{.*}} = %c0_i16)
// CHECK: "graft.check"(%[[LOOP]]#3, {{.*}}) {fatal = 16384 : i64, kind = "undefined", sink = "a store"}
// CHECK-NEXT: tt.store %arg0, %[[LOOP]]#1
tt.func @carried(%p: !tt.ptr<i32>, %on: i1, %from: i32, %to: i32, %step: i32) {
  %x = tt.load %p, %on : !tt.ptr<i32>
  %r:2 = scf.for %i = %from to %to step %step iter_args(%a = %x, %b = %to) -> (i32, i32) : i32 {
    scf.yield %b, %a : i32, i32
  }
  tt.store %p, %r#1 : !tt.ptr<i32>
  tt.return
}

// CHECK-LABEL: @quotient
// CHECK: "graft.check"({{.*}}) {hazard, kind = "source"}
// CHECK-NEXT: arith.divsi
// CHECK: "graft.check"({{.*}}) {after_hazard, {{.*}} sink = "the address of a load"}
// CHECK-NEXT: tt.load
// CHECK-NEXT: tt.store
tt.func @quotient(%p: !tt.ptr<i32>, %n: i32, %d: i32) {
  %q = arith.divsi %n, %d : i32
  %at = tt.addptr %p, %q : !tt.ptr<i32>, i32
  %x = tt.load %at : !tt.ptr<i32>
  tt.store %p, %x : !tt.ptr<i32>
  tt.return
}

// CHECK-LABEL: @defined
// CHECK-NOT: {{i16|graft.check}}
tt.func @defined(%p: !tt.ptr<i32>, %on: i1, %other: i32) {
  %three = arith.constant 3 : i32
  %x = tt.load %p, %on, %other : !tt.ptr<i32>
  %third = arith.divsi %x, %three : i32
  tt.store %p, %third : !tt.ptr<i32>
  tt.return
}
