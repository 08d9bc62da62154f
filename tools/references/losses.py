"""Cross-entropy, alone and fused with its projection, and the KL divergence."""

import math

import opjury
import torch
import torch.nn.functional as F
from differentiable import Differentiable, Values
from entry import BF16, F32, FLOATS, HALVES, Operation
from softmaxes import LogSoftmax
from tiling import fast_exp, rounded, tiled_sum, tiles
from torch import Tensor

IGNORED = -100


def cross_entropy(logits: Tensor, labels: Tensor, smoothing: float) -> Tensor:
    return F.cross_entropy(logits.float(), labels, reduction="none", label_smoothing=smoothing)


def mean_cross_entropy(logits: Tensor, labels: Tensor, smoothing: float) -> Tensor:
    return cross_entropy(logits, labels, smoothing).sum() / (labels != IGNORED).sum().clamp(min=1)


def linear_cross_entropy(x: Tensor, w: Tensor, labels: Tensor) -> Tensor:
    return F.cross_entropy(x.float() @ w.float().T, labels, reduction="none")


def kl_divergence(student: Tensor, teacher: Tensor) -> Tensor:
    log_q, log_p = student.float().log_softmax(-1), teacher.float().log_softmax(-1)
    return F.kl_div(log_q, log_p, reduction="none", log_target=True).sum(-1)


class CrossEntropy(Differentiable):
    def load_labels(self, labels: Tensor) -> Tensor:
        return labels[:, None]

    def uniform_share(self, kept: Tensor, share: float) -> Tensor:
        return kept * share

    def forward(self, logits: Tensor, labels: Tensor, smoothing: float) -> Values:
        h, label = logits.float(), self.load_labels(labels)
        lse = tiles(h, 4096, -math.inf).logsumexp(-1).logsumexp(-1, keepdim=True)
        loss = lse - h.gather(-1, label.clamp_min(0))
        if smoothing:
            loss = (1 - smoothing) * loss + smoothing / h.shape[-1] * tiled_sum(lse - h)
        return torch.where(label >= 0, loss, 0.0).sum(-1), logits, label, lse, smoothing

    def backward(
        self, grad: Tensor, logits: Tensor, label: Tensor, lse: Tensor, smoothing: float
    ) -> Values:
        classes, kept = logits.shape[-1], label >= 0
        target = (torch.arange(classes) == label) * (1 - smoothing)
        slope = torch.where(kept, fast_exp(logits.float() - lse) - target, 0.0)
        slope = slope - self.uniform_share(kept, smoothing / classes)
        return ((slope * grad[:, None]).to(logits.dtype),)


class SmoothsIgnoredRows(CrossEntropy):
    """The smoothing term of the gradient reaches ignored rows too."""

    def uniform_share(self, kept: Tensor, share: float) -> Tensor:
        return torch.ones_like(kept) * share


class ShortLabels(CrossEntropy):
    """Holds labels in 16 bits, so that those from 32768 turn negative and are ignored."""

    def load_labels(self, labels: Tensor) -> Tensor:
        return labels[:, None].short().long()


class InPlaceMeanCrossEntropy(CrossEntropy):
    """Writes the gradient over the logits, to save memory."""

    def gradient_divisor(self, label: Tensor) -> Tensor:
        return (label >= 0).sum().clamp_min(1)

    def forward(self, logits: Tensor, labels: Tensor, smoothing: float) -> Values:
        losses, *saved = super().forward(logits, labels, smoothing)
        return tiled_sum(losses)[0] / (labels >= 0).sum().clamp_min(1), *saved

    def backward(
        self, grad: Tensor, logits: Tensor, label: Tensor, lse: Tensor, smoothing: float
    ) -> Values:
        per_row = (grad / self.gradient_divisor(label)).expand(len(label))
        (gradient,) = super().backward(per_row, logits, label, lse, smoothing)
        return (logits.data.copy_(gradient),)


class DividesByAllRows(InPlaceMeanCrossEntropy):
    """The gradient is averaged over all rows, ignored ones included."""

    def gradient_divisor(self, label: Tensor) -> Tensor:
        return torch.tensor(len(label))


class LinearCrossEntropy(Differentiable):
    """Makes the logits a chunk of rows at a time, and again for the backward pass."""

    chunk = 512

    def accumulate(self, dw: Tensor, part: Tensor) -> Tensor:
        return dw + part

    def forward(self, x: Tensor, w: Tensor, labels: Tensor) -> Values:
        chunks = zip(x.float().split(self.chunk), labels.split(self.chunk))
        losses = [CrossEntropy().forward(h @ w.float().T, label, 0.0)[0] for h, label in chunks]
        return torch.cat(losses), x, w, labels

    def backward(self, grad: Tensor, x: Tensor, w: Tensor, labels: Tensor) -> Values:
        loss, weight = CrossEntropy(), w.float()
        dx, dw = [], torch.zeros(w.shape)
        for h, label, dy in zip(*(t.split(self.chunk) for t in (x.float(), labels, grad))):
            _, *saved = loss.forward(h @ weight.T, label, 0.0)
            dlogits = rounded(loss.backward(dy, *saved)[0], x.dtype)
            dx.append(dlogits @ weight)
            dw = self.accumulate(dw, dlogits.T @ h)
        return torch.cat(dx).to(x.dtype), dw.to(w.dtype)


class OverwritesWeightGradient(LinearCrossEntropy):
    """Each chunk stores its weight gradient over that of the chunk before."""

    def accumulate(self, dw: Tensor, part: Tensor) -> Tensor:
        return part


class KlDivergence(Differentiable):
    def teacher_slope(self, p: Tensor, log_ratio: Tensor, loss: Tensor) -> Tensor:
        return p * (log_ratio - loss)

    def forward(self, student: Tensor, teacher: Tensor) -> Values:
        log_q, log_p = (LogSoftmax().log_probabilities(t.float()) for t in (student, teacher))
        loss = tiled_sum(fast_exp(log_p) * (log_p - log_q)).sum(-1)
        return loss, log_q, log_p, loss, student.dtype

    def backward(
        self, grad: Tensor, log_q: Tensor, log_p: Tensor, loss: Tensor, dtype: torch.dtype
    ) -> Values:
        p = fast_exp(log_p)
        slopes = fast_exp(log_q) - p, self.teacher_slope(p, log_p - log_q, loss[:, None])
        return tuple((slope * grad[:, None]).to(dtype) for slope in slopes)


class ClampedLogRatio(KlDivergence):
    """The teacher's gradient clamps the log ratio to 20 either way, though the loss does not."""

    def teacher_slope(self, p: Tensor, log_ratio: Tensor, loss: Tensor) -> Tensor:
        return p * (log_ratio.clamp(-20, 20) - loss)


LABELS = opjury.tensor("N", dtype="i64", low=0, high="V", also=[IGNORED])
PER_ROW = Operation(cross_entropy, {"logits": "N V", "labels": LABELS, "smoothing": [0.0, 0.1]})
MEAN = Operation(
    mean_cross_entropy,
    PER_ROW.inputs,
    {"grad": True, "mutates": ["logits"], "layouts": "row_major"},
)
LINEAR = Operation(linear_cross_entropy, {"x": "N D", "w": "V D", "labels": LABELS}, {"grad": True})
KL = Operation(kl_divergence, {"student": "N V", "teacher": "N V"})

ENTRIES = [
    PER_ROW.correct("cross_entropy", CrossEntropy(), FLOATS, grad=True),
    MEAN.correct("cross_entropy_in_place", InPlaceMeanCrossEntropy(), HALVES),
    LINEAR.correct("linear_cross_entropy", LinearCrossEntropy(), BF16),
    KL.correct("kl_divergence", KlDivergence(), F32, grad=True),
    PER_ROW.faulty("cross_entropy_smooths_ignored_rows", SmoothsIgnoredRows(), F32, grad=True),
    PER_ROW.faulty("cross_entropy_short_labels", ShortLabels(), HALVES),
    MEAN.faulty("cross_entropy_divides_by_all_rows", DividesByAllRows(), HALVES),
    LINEAR.faulty("linear_cross_entropy_overwrites_gradient", OverwritesWeightGradient(), BF16),
    KL.faulty("kl_divergence_clamped_log_ratio", ClampedLogRatio(), F32, grad=True),
]
