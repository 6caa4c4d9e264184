// RUN: graft-opt --load=%errata --pass='errata{ids=block-pointer-merge}' %s 2>&1 | FileCheck %s

// CHECK: %[[BASE:.*]] = arith.select {{.*}} !tt.ptr<i32>
// CHECK: %[[MADE:.*]] = "tt.make_tensor_ptr"(%[[BASE]],
// CHECK: tt.load %[[MADE]]
!block = !tt.ptr<tensor<8xi32>>
tt.func @chooses(%a: !tt.ptr<i32>, %b: !tt.ptr<i32>, %flag: i1, %n: i64, %i: i32) -> tensor<8xi32> {
  %this = "tt.make_tensor_ptr"(%a, %n, %n, %i) <{order = array<i32: 0>}> : (!tt.ptr<i32>, i64, i64, i32) -> !block
  %that = "tt.make_tensor_ptr"(%b, %n, %n, %i) <{order = array<i32: 0>}> : (!tt.ptr<i32>, i64, i64, i32) -> !block
  %either = arith.select %flag, %this, %that : !block
  %x = tt.load %either : !block
  tt.return %x : tensor<8xi32>
}
