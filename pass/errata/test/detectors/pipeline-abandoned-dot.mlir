// RUN: graft-opt --load=%errata --pass='errata{ids=pipeline-abandoned-dot}' %s | FileCheck %s

!slot = !ttg.memdesc<64x64xf16, #ttg.nvmma_shared<{}>, #ttg.shared_memory, mutable>
!sums = tensor<64x64xf32>

// CHECK-LABEL: @replaces
// CHECK: ttng.warp_group_dot_wait{{.*}}pendings = 0
tt.func @replaces(%x: !slot, %zero: !sums, %i: i32) -> !sums {
  %last = scf.for %trip = %i to %i step %i iter_args(%old = %zero) -> !sums : i32 {
    %new = "ttng.warp_group_dot"(%x, %x, %zero) <{isAsync = true}> : (!slot, !slot, !sums) -> !sums
    scf.yield %new : !sums
  }
  tt.return %last : !sums
}

// CHECK-LABEL: @accumulates
// CHECK-NOT: ttng.warp_group_dot_wait
tt.func @accumulates(%x: !slot, %zero: !sums, %i: i32) -> !sums {
  %last = scf.for %trip = %i to %i step %i iter_args(%old = %zero) -> !sums : i32 {
    %new = "ttng.warp_group_dot"(%x, %x, %old) <{isAsync = true}> : (!slot, !slot, !sums) -> !sums
    scf.yield %new : !sums
  }
  tt.return %last : !sums
}
