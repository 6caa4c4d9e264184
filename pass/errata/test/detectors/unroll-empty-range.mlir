// RUN: graft-opt --load=%errata --pass='errata{ids=unroll-empty-range}' %s 2>&1 | FileCheck %s

// CHECK: %[[END:.*]] = arith.maxsi
// CHECK: scf.for %{{.*}} to %[[END]]
// CHECK-NOT: arith.maxsi
tt.func @unrolled(%start: i32, %end: i32) {
  %one = arith.constant 1 : i32
  %four = arith.constant 4 : i32
  scf.for %i = %start to %end step %four : i32 {
  } {tt.loop_unroll_factor = 4 : i32}
  scf.for %i = %start to %end step %one : i32 {
  } {tt.loop_unroll_factor = 4 : i32}
  tt.return
}
