// RUN: graft-opt --load=%errata --pass='errata{ids=cluster-unproven}' %s 2>&1 | FileCheck %s
// CHECK{LITERAL}: "cluster-unproven":[{"where":[["hit",1]]},{"where":[["hit",2]]}]

tt.func @gathers(%x: tensor<64xi32>, %p: tensor<64x!tt.ptr<i32>>) {
  %chosen = tt.gather %x[%x] {axis = 0 : i32} : (tensor<64xi32>, tensor<64xi32>) -> tensor<64xi32> loc("hit":1:0)
  %unused = tt.atomic_rmw add, relaxed, gpu, %p, %chosen : (tensor<64x!tt.ptr<i32>>, tensor<64xi32>) -> tensor<64xi32>
  tt.return
}

tt.func @transposes(%d: !tt.tensordesc<tensor<64x64xf16>>, %i: i32) {
  %plain = "tt.descriptor_load"(%d, %i, %i) : (!tt.tensordesc<tensor<64x64xf16>>, i32, i32) -> tensor<64x64xf16>
  %x = "tt.descriptor_load"(%d, %i, %i) : (!tt.tensordesc<tensor<64x64xf16>>, i32, i32) -> tensor<64x64xf16> loc("hit":2:0)
  %turned = tt.trans %x {order = array<i32: 1, 0>} : tensor<64x64xf16> -> tensor<64x64xf16>
  %sum = arith.addf %plain, %turned : tensor<64x64xf16>
  tt.return
}
