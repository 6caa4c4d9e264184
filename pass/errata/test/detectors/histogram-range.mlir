// RUN: graft-opt --load=%errata --pass='errata{ids=histogram-range}' %s 2>&1 | FileCheck %s

// CHECK: %[[INSIDE:.*]] = arith.cmpi ult
// CHECK: "tt.histogram"(%{{.*}}, %[[INSIDE]])
// CHECK-NOT: arith.cmpi
tt.func @counts(%x: tensor<64xi32>) -> (tensor<32xi32>, tensor<32xi32>) {
  %any = "tt.histogram"(%x) : (tensor<64xi32>) -> tensor<32xi32>
  %low = arith.constant dense<31> : tensor<64xi32>
  %wrapped = arith.andi %x, %low : tensor<64xi32>
  %inside = "tt.histogram"(%wrapped) : (tensor<64xi32>) -> tensor<32xi32>
  tt.return %any, %inside : tensor<32xi32>, tensor<32xi32>
}
