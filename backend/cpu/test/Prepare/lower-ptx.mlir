// RUN: graft-cpu %s --pass=cpu-lower-ptx --pass=cpu-simplify | FileCheck %s

// CHECK-LABEL: @predicated
// CHECK-NEXT: %[[ZERO:.*]] = arith.constant dense<0>
// CHECK-NEXT: %[[LESS:.*]] = arith.cmpi slt, %arg0, %[[ZERO]]
// CHECK-NEXT: %[[SUM:.*]] = arith.addi %arg0, %arg1
// CHECK-NEXT: %[[CHOSEN:.*]] = arith.select %[[LESS]], %[[SUM]], %arg0
// CHECK-NEXT: tt.return %[[CHOSEN]]
tt.func private @predicated(%x: tensor<8xi32>, %y: tensor<8xi32>) -> tensor<8xi32> {
  %z = tt.elementwise_inline_asm "{ .reg .pred p; setp.lt.s32 p, $0, 0; @p add.s32 $0, $0, $2; }"
      {constraints = "=r,0,r", packed_element = 1 : i32, pure = true}
      %x, %y : tensor<8xi32>, tensor<8xi32> -> tensor<8xi32>
  tt.return %z : tensor<8xi32>
}

// CHECK-LABEL: @packed
// CHECK: %[[EVEN:.*]], %[[ODD:.*]] = tt.split
// CHECK-NEXT: tt.join %[[ODD]], %[[EVEN]]
tt.func private @packed(%x: tensor<8xi32>) -> tensor<8xi32> {
  %y = tt.elementwise_inline_asm "mov.b32 $0, $3; mov.b32 $1, $2;"
      {constraints = "=r,=r,r,r", packed_element = 2 : i32, pure = true}
      %x : tensor<8xi32> -> tensor<8xi32>
  tt.return %y : tensor<8xi32>
}

// CHECK-LABEL: @refused
// CHECK-NEXT: cpu.refusal = "cannot run the PTX instruction 'activemask.b32'"
tt.func private @refused() -> i32 {
  %y = tt.elementwise_inline_asm "mov.b32 $0, 1; activemask.b32 $0;"
      {constraints = "=r", packed_element = 1 : i32, pure = true} -> i32
  tt.return %y : i32
}
