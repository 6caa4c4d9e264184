// RUN: graft-opt --load=%tile --pass=tile-lower --split-input-file --verify-diagnostics %s | FileCheck %s

// CHECK-LABEL: @slice_of_load
// CHECK: tt.load {{.*}} : tensor<4x!tt.ptr<f32>>
// CHECK-NEXT: tt.store
// CHECK: math.exp {{.*}} : tensor<4xf32>
// CHECK-NOT: tt.split
tt.func @slice_of_load(%p: !tt.ptr<f32>, %x: f32) -> tensor<4xf32> {
  %lanes = tt.make_range {start = 0 : i32, end = 16 : i32} : tensor<16xi32>
  %base = tt.splat %p : !tt.ptr<f32> -> tensor<16x!tt.ptr<f32>>
  %at = tt.addptr %base, %lanes : tensor<16x!tt.ptr<f32>>, tensor<16xi32>
  %whole = tt.load %at : tensor<16x!tt.ptr<f32>>
  tt.store %p, %x : !tt.ptr<f32>
  %exp = math.exp %whole : tensor<16xf32>
  %part = tile.slice %exp {axis = 0, start = 3, stride = 1} : (tensor<16xf32>) -> tensor<4xf32>
  tt.return %part : tensor<4xf32>
}

// -----

// CHECK-LABEL: @slice_of_concat
// CHECK-NEXT: tt.return %arg1
tt.func @slice_of_concat(%a: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<4xf32> {
  %both = tile.concat %a, %b {axis = 0} : (tensor<4xf32>, tensor<4xf32>) -> tensor<8xf32>
  %part = tile.slice %both {axis = 0, start = 4, stride = 1} : (tensor<8xf32>) -> tensor<4xf32>
  tt.return %part : tensor<4xf32>
}

// -----

// CHECK-LABEL: @odd_elements
// CHECK-NOT: tt.gather
// CHECK: tt.split
// CHECK-NOT: tt.gather
tt.func @odd_elements(%x: tensor<8xf32>) -> tensor<4xf32> {
  %odd = tile.slice %x {axis = 0, start = 1, stride = 2} : (tensor<8xf32>) -> tensor<4xf32>
  tt.return %odd : tensor<4xf32>
}

// -----

tt.func @past_the_end(%x: tensor<8xf32>) {
  // expected-error @below {{must take distinct elements among the source's 8}}
  %0 = tile.slice %x {axis = 0, start = 2, stride = 2} : (tensor<8xf32>) -> tensor<4xf32>
  tt.return
}

// -----

tt.func @odd_size(%x: tensor<8xf32>) {
  // expected-error @below {{needs power-of-two shapes}}
  %0 = tile.slice %x {axis = 0, start = 0, stride = 1} : (tensor<8xf32>) -> tensor<3xf32>
  tt.return
}
