// RUN: graft-opt --load=%errata --pass='errata{ids=reshape-reordered-pairs}' %s 2>&1 | FileCheck %s

// CHECK: tt.reshape %{{[^{]*$}}
// CHECK: tt.reshape {{.*}}allow_reorder
tt.func @counts(%x: tensor<8x8xi32>, %mask: tensor<64xi1>) -> (tensor<32xi32>, tensor<32xi32>) {
  %paired = tt.reshape %x {allow_reorder} : tensor<8x8xi32> -> tensor<64xi32>
  %alone = tt.reshape %x {allow_reorder} : tensor<8x8xi32> -> tensor<64xi32>
  %some = "tt.histogram"(%paired, %mask) : (tensor<64xi32>, tensor<64xi1>) -> tensor<32xi32>
  %all = "tt.histogram"(%alone) : (tensor<64xi32>) -> tensor<32xi32>
  tt.return %some, %all : tensor<32xi32>, tensor<32xi32>
}
