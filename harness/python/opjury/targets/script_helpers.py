"""Functions whose source goes into reproducers. Each stands alone, and needs NumPy at most.

A check prints what it expected and what it got, and returns whether all is well.
"""

import ctypes
import mmap

import numpy as np


def check(what: str, expected: object, actual: object) -> bool:
    print(f"{what}: expected {expected}, got {actual}")
    return expected == actual


def check_dtype(what: str, expected: str, actual: object) -> bool:
    """A target may say f32 or float32."""
    name = str(actual).lower()
    for long, short in ("float", "f"), ("uint", "u"), ("int", "i"), ("complex", "c"):
        name = name.replace(long, short)
    print(f"{what}: expected {expected}, got {actual}")
    return name == expected


def check_sound(what: str, expected: list[int | None], actual: list[int | None] | None) -> bool:
    """None stands for a size or a rank that is not known."""
    print(f"{what}: expected {expected}, got {actual}")
    return actual is None or (
        len(actual) == len(expected)
        and all(None in pair or pair[0] == pair[1] for pair in zip(expected, actual))
    )


def check_unchanged(what: str, before: np.ndarray, after: np.ndarray) -> bool:
    if before.tobytes() != after.tobytes():
        print(f"{what}: expected {before}, got {after}")
    return bool(before.tobytes() == after.tobytes())


def check_values(
    what: str,
    expected: list[float],
    output: np.ndarray,
    tolerance: list[float] | float = 0,
    largest: float = np.inf,
) -> bool:
    """A tolerance of nan admits anything. Past `largest`, infinity is right too."""
    wanted, limit, actual = np.array(expected), np.array(tolerance), np.ravel(output)
    if np.iscomplexobj(actual):
        actual = np.stack([actual.real, actual.imag], -1).ravel()
    with np.errstate(all="ignore"):
        right = (actual == wanted) | (np.isnan(actual) & np.isnan(wanted)) | np.isnan(limit)
        right |= (limit > 0) & (np.abs(actual - wanted) <= limit)
        right |= np.isinf(actual) & (np.sign(actual) * wanted + limit > largest)
    print(f"{what}: {np.sum(~right)} of {right.size} values are wrong")
    for i in np.flatnonzero(~right)[:8]:
        print(f"  flat index {i}: expected {wanted[i]}, got {actual[i]}")
    return bool(right.all())


def check_indices(right_indices: list[list[int]], indices: np.ndarray) -> bool:
    """Where a window's maximum is tied, any of its places is right."""
    pairs = enumerate(zip(right_indices, indices.ravel()))
    wrong = [(i, right, index) for i, (right, index) in pairs if right and index not in right]
    for i, right, index in wrong[:8]:
        print(f"indices, flat index {i}: expected one of {right}, got {index}")
    return not wrong


def check_ties(
    ties: list[list[tuple[int, float, float, float]]], expected: list[float], dx: np.ndarray
) -> bool:
    """Tied maxima may share out their windows' gradients, and keep the sum.

    Each has its flat index, how much less and more than expected it may get, and its tolerance.
    """
    ok = True
    for group in ties:
        places, less, more, slack = map(np.array, zip(*group))
        wanted, actual = np.array(expected)[places], dx.ravel()[places]
        change = actual - wanted
        is_past = (change > more + slack) | (-change > less + slack)
        if is_past.any() or abs(change.sum()) > slack.sum():
            print(f"tied maxima at {places}: expected a sharing of {wanted}, got {actual}")
            ok = False
    return ok


def check_eigenvectors(
    x: np.ndarray, upper: bool, values: np.ndarray, vectors: np.ndarray, limit: list[float]
) -> bool:
    """Eigenvectors are not unique, so they are held to AV = VW and V*V = I."""
    size = x.shape[-1]
    x, v = (m.reshape(-1, size, size).astype(complex) for m in (x, vectors))
    w, identity = values.reshape(-1, 1, size), np.eye(size)
    half = np.triu(x, 1) if upper else np.tril(x, -1)
    a = half + half.conj().swapaxes(1, 2) + x.real * identity
    residual = np.linalg.norm(a @ v - v * w, axis=(1, 2))
    skew = np.linalg.norm(v.conj().swapaxes(1, 2) @ v - identity, axis=(1, 2))
    # The residual's limit, relative to the matrix.
    skew_limit = np.sqrt(size) * np.array(limit) / np.fmax(np.linalg.norm(a, axis=(1, 2)), limit)
    print(f"|AV - VW|: expected at most {limit}, got {residual}")
    print(f"|V*V - I|: expected at most {skew_limit}, got {skew}")
    right = (residual <= limit) & (skew <= skew_limit) & (np.diff(w) >= 0).all((1, 2))
    return bool((right | np.isnan(limit)).all())


def check_inverse(x: np.ndarray, inverse: np.ndarray, limit: list[float]) -> bool:
    """A stable method makes one of AX - I and XA - I small."""
    size = x.shape[-1]
    a, b = (m.reshape(-1, size, size).astype(complex) for m in (x, inverse))
    left, right = (np.linalg.norm(m - np.eye(size), axis=(1, 2)) for m in (a @ b, b @ a))
    residual = np.fmin(left, right)
    print(f"|AX - I|: expected at most {limit}, got {residual}")
    return bool(((residual <= limit) | np.isnan(limit)).all())


def check_draw(probabilities: np.ndarray, draw: np.ndarray, lags: list[int]) -> bool:
    """Counts the ones in parts of the tensor, and correlates draws that are `lags` apart."""
    p, i = probabilities.ravel().astype(float), np.arange(draw.size)
    error, variance = draw.ravel() - p, p * (1 - p)
    groups = {"tensor": 0 * i, "p * 8": (p * 8).astype(int), "index % 4": i % 4}
    groups["quarter"] = 4 * i // draw.size
    sums = {
        f"ones, {name} = {key}": (error[keys == key].sum(), variance[keys == key].sum())
        for name, keys in groups.items()
        for key in np.unique(keys)
    }
    for lag in lags:
        at = i[(i // lag % 2 == 0) & (i + lag < draw.size)]
        sums[f"lag {lag}"] = (error[at] @ error[at + lag], variance[at] @ variance[at + lag])
    ok = bool(np.isin(draw, [0, 1]).all())
    print(f"every draw is 0 or 1: {ok}")
    for name, (excess, spread) in sums.items():
        limit = 10 + np.sqrt(100 + 60 * spread)  # Bernstein's inequality, at e^-30
        if abs(excess) > limit:
            print(f"{name}: expected to be off by at most {limit:.0f}, got {excess:+.0f}")
            ok = False
    return ok


def beside_guard_page(size: int, gap: int, at_end: bool) -> memoryview:
    """Memory that lies `gap` bytes from a page which cannot be read or written."""
    page = mmap.PAGESIZE
    room = -(-(size + gap) // page) * page
    memory = mmap.mmap(-1, room + 2 * page)
    address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    for guard in (address, address + page + room):
        ctypes.CDLL(None).mprotect(ctypes.c_void_p(guard), ctypes.c_size_t(page), 0)
    start = page + (room - gap - size if at_end else gap)
    return memoryview(memory)[start : start + size]
