"""The functions of OpInfo's list that are outside what opjury means to bound, by their names."""

import re

_PATTERNS = {
    "complex": r"""fft\.i?[hr]?fft[2n]?|i?stft|complex|polar|imag|view_as_(real|complex)
        |c(double|float|half)|.*\.complex""",
    "not deterministic": r"""cauchy|exponential|geometric|(log_)?normal.*|uniform|rand.*|bernoulli
        |multinomial|nn\.functional\.(.*dropout.*(?<!without_train)|rrelu|fractional_max_pool.d)
        |(new_)?empty.*""",
    "factorisations": r"""cholesky.*|geqrf|ormqr|qr|lu|lu_.*|svd.*|pca_lowrank|pinverse|logdet
        |triangular_solve|matrix_exp|norm\.nuc|linalg\.(cholesky|cond|det|eig|householder|inv|ldl
        |lstsq|lu|matrix_rank|pinv|qr|slogdet|solve|svd|tensorinv|tensorsolve).*""",
    "only on a GPU": r"""jiterator.*|.*_(flash|efficient)_attention_forward|.*\.without_cudnn
        |bmm\.triton_optimized""",
}


def reason_to_leave_out(name: str) -> str | None:
    reasons = (why for why, names in _PATTERNS.items() if re.fullmatch(names, name, re.VERBOSE))
    return next(reasons, None)
