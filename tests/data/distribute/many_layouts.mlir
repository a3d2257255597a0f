// A loop permutes the axes of its carried tile, which is therefore demanded in six layouts.
func.func @kernel(%lane: index, %n: index, %A: memref<8x8x8xi32>) -> vector<4x2x1xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = gpu.warp_execute_on_lane_0(%lane)[64] -> (vector<4x2x1xi32>) {
    %a = vector.load %A[%c0, %c0, %c0] : memref<8x8x8xi32>, vector<8x8x8xi32>
    %s = scf.for %i = %c0 to %n step %c1 iter_args(%x = %a) -> (vector<8x8x8xi32>) {
      %p = vector.transpose %x, [1, 2, 0] : vector<8x8x8xi32> to vector<8x8x8xi32>
      %q = vector.transpose %x, [1, 0, 2] : vector<8x8x8xi32> to vector<8x8x8xi32>
      %t = arith.subi %p, %q : vector<8x8x8xi32>
      scf.yield %t : vector<8x8x8xi32>
    }
    gpu.yield %s : vector<8x8x8xi32>
  }
  return %r : vector<4x2x1xi32>
}
