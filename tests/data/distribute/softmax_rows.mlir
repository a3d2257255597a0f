// Two reductions along the rows of a tile, each broadcast back.
func.func @kernel(%lane: index, %A: memref<4x64xf32>, %B: memref<4x64xf32>) {
  %c0 = arith.constant 0 : index
  %pad = arith.constant 0.0 : f32
  gpu.warp_execute_on_lane_0(%lane)[32] {
    %lowest = arith.constant dense<0xFF800000> : vector<4xf32>
    %zero = arith.constant dense<0.0> : vector<4xf32>
    %a = vector.transfer_read %A[%c0, %c0], %pad {in_bounds = [true, true]} : memref<4x64xf32>, vector<4x64xf32>
    %max = vector.multi_reduction <maximumf>, %a, %lowest [1] : vector<4x64xf32> to vector<4xf32>
    %wide = vector.broadcast %max : vector<4xf32> to vector<64x4xf32>
    %maxes = vector.transpose %wide, [1, 0] : vector<64x4xf32> to vector<4x64xf32>
    %shifted = arith.subf %a, %maxes : vector<4x64xf32>
    %e = math.exp %shifted : vector<4x64xf32>
    %sum = vector.multi_reduction <add>, %e, %zero [1] : vector<4x64xf32> to vector<4xf32>
    %column = vector.shape_cast %sum : vector<4xf32> to vector<4x1xf32>
    %sums = vector.broadcast %column : vector<4x1xf32> to vector<4x64xf32>
    %r = arith.divf %e, %sums : vector<4x64xf32>
    vector.transfer_write %r, %B[%c0, %c0] {in_bounds = [true, true]} : vector<4x64xf32>, memref<4x64xf32>
  }
  return
}
