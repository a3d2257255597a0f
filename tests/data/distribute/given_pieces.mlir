// Pieces that the lanes give are used where they are.
func.func @kernel(%lane: index, %i: index, %x: vector<2x2xi32>, %B: memref<16x8xi32>) -> (i32, vector<2xi32>) {
  %c0 = arith.constant 0 : index
  %r:2 = gpu.warp_execute_on_lane_0(%lane)[32] args(%x : vector<2x2xi32>) -> (i32, vector<2xi32>) {
  ^bb0(%a: vector<8x16xi32>):
    %t = vector.transpose %a, [1, 0] : vector<8x16xi32> to vector<16x8xi32>
    vector.store %t, %B[%c0, %c0] : memref<16x8xi32>, vector<16x8xi32>
    %e = vector.extract %a[%i, 5] : i32 from vector<8x16xi32>
    %b = vector.broadcast %e : i32 to vector<64xi32>
    gpu.yield %e, %b : i32, vector<64xi32>
  }
  return %r#0, %r#1 : i32, vector<2xi32>
}
