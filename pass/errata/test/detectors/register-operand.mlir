// RUN: graft-opt --load=%errata --pass='errata{ids=register-operand}' %s | FileCheck %s

!slot = !ttg.memdesc<64x64xf16, #ttg.nvmma_shared<{}>, #ttg.shared_memory>
!half = tensor<64x64xf16>
!single = tensor<64x64xf32>

// CHECK-LABEL: @converted
// CHECK: isAsync = true
// CHECK: isAsync = false
tt.func @converted(%x: tensor<64x64xi8>, %y: !slot, %c: !single, %i: i32) {
  scf.for %trip = %i to %i step %i : i32 {
    %a = arith.sitofp %x : tensor<64x64xi8> to !half
    %d = "ttng.warp_group_dot"(%a, %y, %c) <{isAsync = true}> : (!half, !slot, !single) -> !single
    "ttng.warp_group_dot"(%a, %y, %d) <{isAsync = true}> : (!half, !slot, !single) -> !single
  }
  tt.return
}

// CHECK-LABEL: @awaited
// CHECK: isAsync = false
// CHECK: isAsync = true
tt.func @awaited(%y: !slot, %c: !single, %i: i32) {
  scf.for %trip = %i to %i step %i : i32 {
    %d = "ttng.warp_group_dot"(%y, %y, %c) <{isAsync = false}> : (!slot, !slot, !single) -> !single
    %a = arith.truncf %d : !single to !half
    "ttng.warp_group_dot"(%a, %y, %c) <{isAsync = true}> : (!half, !slot, !single) -> !single
  }
  tt.return
}
