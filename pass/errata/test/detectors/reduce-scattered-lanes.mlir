// RUN: graft-opt --load=%errata --pass='errata{ids=reduce-scattered-lanes}' %s 2>&1 | FileCheck %s

#split = #ttg.linear<{register = [], lane = [[0, 1], [0, 2], [1, 0], [2, 0], [0, 4]], warp = [], block = []}>
#whole = #ttg.linear<{register = [], lane = [[0, 1], [0, 2], [0, 4], [1, 0], [2, 0]], warp = [], block = []}>

// CHECK-LABEL: @split
// CHECK: ttg.convert_layout
!split_sums = tensor<4xf32, #ttg.slice<{dim = 1, parent = #ttg.linear<{register = [], lane = [[0, 1], [0, 2], [1, 0], [2, 0], [0, 4]], warp = [], block = []}>}>>
tt.func @split(%x: tensor<4x8xf32, #split>) -> !split_sums {
  %sums = "tt.reduce"(%x) <{axis = 1 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    tt.reduce.return %c : f32
  }) : (tensor<4x8xf32, #split>) -> !split_sums
  tt.return %sums : !split_sums
}

// CHECK-LABEL: @whole
// CHECK-NOT: ttg.convert_layout
!whole_sums = tensor<4xf32, #ttg.slice<{dim = 1, parent = #ttg.linear<{register = [], lane = [[0, 1], [0, 2], [0, 4], [1, 0], [2, 0]], warp = [], block = []}>}>>
tt.func @whole(%x: tensor<4x8xf32, #whole>) -> !whole_sums {
  %sums = "tt.reduce"(%x) <{axis = 1 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    tt.reduce.return %c : f32
  }) : (tensor<4x8xf32, #whole>) -> !whole_sums
  tt.return %sums : !whole_sums
}
