// RUN: graft-opt --load=%tools --pass='graft-sample{x=5 y=2}' %s | FileCheck %s
// RUN: not graft-opt --load=%tools --pass='graft-sample{x=0}' %s 2>&1 | FileCheck %s --check-prefix=EMPTY

// The nine programs after the first are taken in steps of five, from the last.
// CHECK-LABEL: @ids
// CHECK: tt.get_program_id x
// CHECK: %[[STEP:.*]] = arith.constant 5 : i64
// CHECK: arith.muli %{{.*}}, %[[STEP]]
// CHECK: %[[ID:.*]] = arith.trunci
// CHECK-NEXT: %[[SIZE:.*]] = arith.constant 2 : i32
// CHECK-NEXT: tt.return %[[ID]], %[[SIZE]]
// EMPTY: a grid to sample has 1 to 2**32 programs
tt.func @ids() -> (i32, i32) {
  %id = tt.get_program_id y : i32
  %size = tt.get_num_programs y : i32
  tt.return %id, %size : i32, i32
}
