// RUN: graft-opt --load=%errata --pass='errata{ids=repeated-asm}' %s 2>&1 | FileCheck %s

// CHECK: %[[OLD:.*]] = scf.while
// CHECK-NEXT: atom.global.add
// CHECK: tt.return %[[OLD]]
tt.func @counts(%p: tensor<8x!tt.ptr<i32>>) -> tensor<8xi32> {
  %old = tt.elementwise_inline_asm "atom.global.add.u32 $0, [$1], 1;"
      {constraints = "=r,l", packed_element = 1 : i32, pure = false}
      %p : tensor<8x!tt.ptr<i32>> -> tensor<8xi32>
  tt.return %old : tensor<8xi32>
}
