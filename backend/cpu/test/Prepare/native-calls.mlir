// RUN: graft-cpu --pass=cpu-check-supported --pass=cpu-place-first-calls --split-input-file \
// RUN:   --verify-diagnostics %s | FileCheck %s

// CHECK-LABEL: @first
// CHECK-NEXT: function = "a"
// CHECK-NEXT: function = "c"
// CHECK-NEXT: tt.get_program_id
// CHECK-NEXT: function = "b"
tt.func @first() {
  %id = tt.get_program_id x : i32
  "cpu.call"() {library = "l", function = "a", first} : () -> ()
  "cpu.call"(%id) {library = "l", function = "b", first = false} : (i32) -> ()
  "cpu.call"() {library = "l", function = "c", first = true} : () -> ()
  tt.return
}

// -----

tt.func @no_function() {
  // expected-error @below {{needs the string 'function'}}
  "cpu.call"() {library = "l"} : () -> ()
  tt.return
}

// -----

tt.func @bad_constants() {
  // expected-error @below {{needs an array<i64> for 'constants'}}
  "cpu.call"() {library = "l", function = "f", constants = 3} : () -> ()
  tt.return
}

// -----

tt.func @narrow_float(%x: f16) {
  // expected-error @below {{cannot pass a value of type 'f16'}}
  "cpu.call"(%x) {library = "l", function = "f"} : (f16) -> ()
  tt.return
}

// -----

tt.func @two_scalars() {
  // expected-error @below {{after at most one integer}}
  %x:2 = "cpu.call"() {library = "l", function = "f"} : () -> (i32, i32)
  tt.return
}

// -----

tt.func @writes_a_number(%x: i32) {
  // expected-error @below {{lists operand 0 in 'writes'}}
  "cpu.call"(%x) {library = "l", function = "f", writes = array<i64: 0>} : (i32) -> ()
  tt.return
}

// -----

tt.func @first_in_a_branch(%x: i1) {
  scf.if %x {
    // expected-error @below {{cannot be in a loop or a branch}}
    "cpu.call"() {library = "l", function = "f", first} : () -> ()
  }
  tt.return
}
