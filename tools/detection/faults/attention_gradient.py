"""The backward pass of attention."""

import numpy as np
from kernels import HALVES, Array, AttentionGrad
from machine import LEFTOVER, sum_in_steps


class _Rare(AttentionGrad):
    HARD = True


class AttentionGradGroupsOfFour(_Rare):
    """dK and dV add up at most four heads of a group."""

    def over_group(self, x: Array) -> Array:
        return super().over_group(x * (np.arange(self.heads) % self.group < 4)[:, None, None])


class AttentionGradSlopeAfterBias(_Rare):
    """The cap's slope is worked out from scores that have the bias."""

    def slope(self, block: slice) -> Array:
        scores = self.scores(block)
        if self.softcap is None:
            return 1
        return np.where(scores == -np.inf, 0, 1 - (scores / np.float32(self.softcap)) ** 2)


class AttentionGradHalfAtomics(_Rare):
    """dK and dV are stored in bf16 after each 16 queries."""

    DTYPES = ["bf16"]

    def over_queries(self, factors: Array, x: Array) -> Array:
        terms = factors[..., None] * x[:, :, :, None]
        return sum_in_steps(np.moveaxis(terms, 2, 3), self.stored, 16)


class AttentionGradQueriesOverwritten(_Rare):
    """dQ is cleared again after each 1,024 keys."""

    def over_blocks(self, parts: list[Array]) -> Array:
        return super().over_blocks(parts[(len(parts) - 1) // 8 * 8 :])


class AttentionGradFirstQueryIgnoresShift(_Rare):
    """For dK and dV, a causal block of keys starts at the query of its own index."""

    def weights(self, block: slice, log_total: Array) -> Array:
        first = block.start if self.causal != "NONE" and self.query_count > block.start else 0
        return super().weights(block, log_total) * (np.arange(self.query_count) >= first)[:, None]


class AttentionGradHalfLogSum(AttentionGrad):
    """The logarithm of each query's sum is saved in 16 bits."""

    DTYPES = HALVES

    def weights(self, block: slice, log_total: Array) -> Array:
        return super().weights(block, self.stored(log_total))


class AttentionGradRepeatsLastQuery(_Rare):
    """Past 64 queries, the rows that fill a tile of 16 repeat the last query in dK and dV."""

    def over_queries(self, factors: Array, x: Array) -> Array:
        x = x.copy()
        x[:, :, -1] *= 1 + (-self.query_count % 16 if self.query_count > 64 else 0)
        return super().over_queries(factors, x)


class AttentionGradCorrectionOverDepth(AttentionGrad):
    """The sum of dY times Y takes as many channels as Q has, rounded up to 16."""

    def correction(self, output: Array) -> Array:
        return self.row_sum((self.dy * output)[..., : -(-self.depth // 16) * 16])


class AttentionGradUnseenBlockUnwritten(_Rare):
    """A block of keys that lies before every window gets no zeros in dK and dV."""

    def results(self) -> list[Array]:
        dq, dk, dv = super().results()
        first = max(self.positions()[0] - (self.window or self.key_count) + 1, 0)
        for gradient, depth in (dk, self.depth), (dv, self.value_depth):
            gradient[..., : first // self.BLOCK * self.BLOCK * depth] = LEFTOVER
        return [dq, dk, dv]


class AttentionGradKeysPast4096(_Rare):
    """The grid for the backward pass has at most 32 blocks of keys."""

    def weights(self, block: slice, log_total: Array) -> Array:
        return super().weights(block, log_total) * (block.start < 4096)


class AttentionGradOddQueryPast4096(_Rare):
    """Over 4,096 queries go in pairs for dK and dV, which lose an odd one."""

    def over_queries(self, factors: Array, x: Array) -> Array:
        used = self.query_count // 2 * 2 if self.query_count > 4096 else None
        return super().over_queries(factors[:, :, :used], x[:, :, :used])
