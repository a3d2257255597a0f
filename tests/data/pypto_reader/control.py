# pypto.program: Control
import pypto.language as pl

@pl.program
class Control:
    @pl.function(type=pl.FunctionType.InCore)
    def band(x: pl.Tensor[[2, 8], pl.FP32], o: pl.Out[pl.Tensor[[8, 8], pl.FP32]], n: pl.Scalar[pl.INDEX]) -> pl.Tensor[[8, 8], pl.FP32]:
        s: pl.Tile[[2, 8], pl.FP32, pl.Mem.Vec] = pl.tile.load(x, [0, 0], [2, 8], [2, 8], target_memory=pl.Mem.Vec)
        k: pl.Scalar[pl.INDEX] = 0
        while k < n:
            if k % 2 == 0:
                s: pl.Tile[[2, 8], pl.FP32, pl.Mem.Vec] = pl.tile.adds(s, 1.0)
            k: pl.Scalar[pl.INDEX] = k + 1
        if n == 7:
            return o
        for i in pl.range(3, 0, -2):
            s: pl.Tile[[2, 8], pl.FP32, pl.Mem.Vec] = pl.tile.muls(s, pl.cast(i, pl.FP32))
        o: pl.Tensor[[8, 8], pl.FP32] = pl.tile.store(s, [pl.tile.get_block_idx() * 2, 0], o)
        return o
    @pl.function(type=pl.FunctionType.Orchestration)
    def main(self, x: pl.Tensor[[8, 16], pl.FP32], o: pl.Out[pl.Tensor[[8, 8], pl.FP32]], n: pl.Scalar[pl.INDEX]) -> pl.Tensor[[8, 8], pl.FP32]:
        part: pl.Tensor[[2, 8], pl.FP32] = pl.tensor.slice(x, [2, 8], [2, 8])
        with pl.spmd(4):
            r: pl.Tensor[[8, 8], pl.FP32] = self.band(part, o, n)
        return r
