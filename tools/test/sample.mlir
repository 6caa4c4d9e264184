// RUN: graft-opt --load=%tools --pass='graft-sample{x=5 y=2 z=1 step=7}' %s | FileCheck %s
// RUN: graft-opt --load=%tools --pass='graft-sample{x=5 z=1 step=7}' %s | FileCheck %s --check-prefix=HIDDEN

// CHECK-LABEL: @ids()
// CHECK: %[[STEP:.*]] = arith.constant 7 : i64
// CHECK: tt.get_program_id x
// CHECK: arith.muli %{{.*}}, %[[STEP]]
// CHECK: %[[ID:.*]] = arith.trunci
// CHECK: %[[TWO:.*]] = arith.constant 2 : i64
// CHECK: %[[SIZE:.*]] = arith.trunci %[[TWO]]
// CHECK-NEXT: tt.return %[[ID]], %[[SIZE]]

// HIDDEN: @ids(%[[Y:.*]]: i64 {{.*}}"tools.y"
// HIDDEN: arith.trunci %[[Y]]
tt.func @ids() -> (i32, i32) {
  %id = tt.get_program_id y : i32
  %size = tt.get_num_programs y : i32
  tt.return %id, %size : i32, i32
}
