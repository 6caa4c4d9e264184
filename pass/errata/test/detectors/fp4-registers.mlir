// RUN: graft-opt --load=%errata --pass='errata{ids=fp4-registers}' %s | FileCheck %s

!bytes = tensor<2x2xi8, #ttg.linear<{register = [[0, 1], [1, 0]], lane = [], warp = [], block = []}>>
!halves_first = tensor<2x4xbf16, #ttg.linear<{register = [[0, 1], [0, 2], [1, 0]], lane = [], warp = [], block = []}>>
!halves_last = tensor<2x4xbf16, #ttg.linear<{register = [[0, 2], [1, 0], [0, 1]], lane = [], warp = [], block = []}>>

// CHECK-LABEL: @shuffled
// CHECK: ttg.fp4_to_fp{{.*}} -> {{.*}}register = {{\[}}[0, 1], [0, 2], [1, 0]]
// CHECK: ttg.convert_layout{{.*}} -> {{.*}}register = {{\[}}[0, 2], [1, 0], [0, 1]]
tt.func @shuffled(%x: !bytes) -> !halves_last {
  %y = "ttg.fp4_to_fp"(%x) <{axis = 1 : i32}> : (!bytes) -> !halves_last
  tt.return %y : !halves_last
}

// CHECK-LABEL: @in_order
// CHECK-NOT: ttg.convert_layout
tt.func @in_order(%x: !bytes) -> !halves_first {
  %y = "ttg.fp4_to_fp"(%x) <{axis = 1 : i32}> : (!bytes) -> !halves_first
  tt.return %y : !halves_first
}
