// RUN: graft-opt --load=%errata --pass='errata{ids=cat-layout}' %s 2>&1 | FileCheck %s

// CHECK: tt.join
// CHECK-NEXT: tt.trans
// CHECK-NEXT: tt.reshape
// CHECK-NOT: tt.cat
tt.func @both(%a: tensor<8xi32>, %b: tensor<8xi32>) -> tensor<16xi32> {
  %both = tt.cat %a, %b : tensor<8xi32> -> tensor<16xi32>
  tt.return %both : tensor<16xi32>
}
