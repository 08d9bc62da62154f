"""Attributes that are misread."""

import numpy as np
from kernels import Activation, Array, AvgPool, Bernoulli, Conv, Dot, Eigh, Shape, Stack, VarMean


class ConvAutoPadLetterCase(Conv):
    """The side of the odd pad is chosen by a comparison that minds letter case."""

    def enum(self, name: str, *values: str) -> str:
        value = super().enum(name, *values)
        return "SAME_LOWER" if value == "SAME_UPPER" != self.attrs.get(name) else value


class EighUploLetterCase(Eigh):
    """A lower-case `u` reads the lower triangle."""

    def enum(self, name: str, *values: str) -> str:
        super().enum(name, *values)
        return "U" if self.attrs.get(name) == "U" else "L"


class EighReadsBothTriangles(Eigh):
    """The matrix is averaged with its transpose."""

    def matrices(self) -> Array:
        a = super().matrices()
        return a / 2 + a.swapaxes(1, 2) / 2


class EighUpperNotConjugated(Eigh):
    """The upper triangle is transposed into the lower without conjugation."""

    DTYPES = ["c64"]

    def matrices(self) -> Array:
        return super().matrices().conj() if self.uplo == "U" else super().matrices()


class AvgPoolFlagMustBeBoolean(AvgPool):
    """A flag that is written as 1 is false."""

    def flag(self, name: str) -> bool:
        return super().flag(name) and (name == "ceil_mode" or self.attrs[name] is True)


class AvgPoolOverrideLost(AvgPool):
    """divisor_override is forgotten under count_include_pad with ceil_mode."""

    HARD = True

    def divisors(self) -> Array:
        if self.includes_pad and self.rounds_up():
            self.attrs.pop("divisor_override", None)
        return super().divisors()


class StackNegativeAxisByInputRank(Stack):
    """A negative axis counts from the inputs' rank."""

    KIND = "wrong_shape"

    def checked_axis(self, axis: int, rank: int) -> int:
        return max(super().checked_axis(axis, rank) - (axis < 0), 0)


class ActivationZeroAlphaIsDefault(Activation):
    """An alpha of 0 is taken for absent."""

    def plan(self) -> list[Shape]:
        shapes = super().plan()
        self.alpha = self.alpha or (1 if self.mode == "ELU" else 0.01)
        return shapes


class VarMeanWholeCorrection(VarMean):
    """The correction is cut to an integer."""

    def divisor(self) -> float:
        return max(0.0, self.count - float(np.trunc(self.correction)))


class VarMeanNegativeDivisor(VarMean):
    """A correction past the count gives a negative variance."""

    def divisor(self) -> float:
        return self.count - self.correction


class DotConjugates(Dot):
    """The first vector is conjugated."""

    DTYPES = ["f32", "c64"]

    def matmul(self, a: Array, b: Array) -> Array:
        return super().matmul(a.conj(), b)


class BernoulliZeroSeedIsRandom(Bernoulli):
    """A seed of 0 asks the system for one."""

    KIND = "nondeterministic"
    BY_CHANCE = True

    def uniform(self, count: int) -> Array:
        return np.random.default_rng(self.seed or None).random(count)
