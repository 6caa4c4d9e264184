// RUN: graft-opt --load=%errata --pass='errata{ids=select-reloads}' %s 2>&1 | FileCheck %s
// CHECK{LITERAL}: "select-reloads":[{"where":[["hit",1]]}]

!row = tensor<8xi32>
tt.func @chooses(%p: tensor<8x!tt.ptr<i32>>, %flag: i1, %y: !row, %z: !row) -> (!row, !row) {
  %mask = tt.splat %flag : i1 -> tensor<8xi1>
  %x = tt.load %p, %mask : tensor<8x!tt.ptr<i32>>
  %early = arith.select %flag, %x, %y : !row
  tt.store %p, %y : tensor<8x!tt.ptr<i32>>
  %late = arith.select %flag, %x, %z : !row loc("hit":1:0)
  tt.return %early, %late : !row, !row
}
