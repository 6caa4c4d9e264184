// RUN: graft-opt --load=%errata --pass='errata{ids=cluster-unproven}' %s 2>&1 | FileCheck %s
// CHECK{LITERAL}: "cluster-unproven":[{"where":[["hit",1]]}]

tt.func @gathers(%x: tensor<64xi32>, %p: tensor<64x!tt.ptr<i32>>) {
  %chosen = tt.gather %x[%x] {axis = 0 : i32} : (tensor<64xi32>, tensor<64xi32>) -> tensor<64xi32> loc("hit":1:0)
  %unused = tt.atomic_rmw add, relaxed, gpu, %p, %chosen : (tensor<64x!tt.ptr<i32>>, tensor<64xi32>) -> tensor<64xi32>
  tt.return
}
