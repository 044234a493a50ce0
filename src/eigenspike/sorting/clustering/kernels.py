"""The loops behind `isosplit`. Points are (axis, point) float32, so that loops vectorise."""

import math

import numpy as np

from eigenspike.compute import kernel
from eigenspike.data.sampling import GOLDEN_FRACTION

SIGNIFICANT = 3.7  # a valley this many standard errors deep parts two clusters
SHALLOWEST = 0.8  # however many points there are, the valley must fall to this share of a peak
RARE_CREDIT = 0.6  # chance makes fewer valleys in a large cluster's falling tail than on its top
BINS = 48
WINDOWS = np.array([4, 6, 9, 13, 19, 28])  # widths in bins


@kernel
def centre(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(row, feature) rows less their mean, and the length of each."""
    count, width = rows.shape
    mean, centred = np.zeros(width, np.float32), np.empty((count, width), np.float32)
    lengths = np.empty(count, np.float32)
    for i in range(count):
        for k in range(width):
            mean[k] += rows[i, k] / np.float32(count)
    for i in range(count):
        squares = np.float32(0)
        for k in range(width):
            centred[i, k] = rows[i, k] - mean[k]
            squares += centred[i, k] ** 2
        lengths[i] = math.sqrt(squares) + 1e-6
    return centred, lengths


@kernel
def scatter_seeds(points: np.ndarray, labels: np.ndarray, count: int, nearest: np.ndarray) -> None:
    """Label `count` small pieces by k-means; `nearest` receives the squared distances.

    Seeds are drawn as in k-means++, and every other one with a still stronger liking for far
    points, so that a rare cluster gets one. SciPy's k-means cannot be seeded so.
    """
    axes, size = points.shape
    centres = np.zeros((count, axes + 1))  # the last column counts members
    distances = np.empty(size, np.float32)
    for sweep in range(4):
        for i in range(size):
            nearest[i] = 1e18
        for piece in range(count):
            if sweep == 0:
                total = 0.0
                for i in range(size):
                    distances[i] = nearest[i] * (nearest[i] if piece % 2 else np.float32(1.0))
                    total += distances[i]
                left = total * ((piece + 1) * GOLDEN_FRACTION % 1.0)  # evenly spread "random" draws
                seed = 0
                while seed < size - 1 and left > distances[seed]:
                    left -= distances[seed]
                    seed += 1
                for axis in range(axes):
                    centres[piece, axis] = points[axis, seed]
                centres[piece, axes] = 1.0
            if centres[piece, axes] == 0.0:
                continue
            for i in range(size):
                distances[i] = 0.0
            for axis in range(axes):
                centre = np.float32(centres[piece, axis] / centres[piece, axes])
                for i in range(size):
                    step = points[axis, i] - centre
                    distances[i] += step * step
            for i in range(size):
                closer = distances[i] < nearest[i]
                labels[i] = piece if closer else labels[i]
                nearest[i] = distances[i] if closer else nearest[i]
        centres = np.zeros((count, axes + 1))
        for i in range(size):
            centres[labels[i], axes] += 1.0
            for axis in range(axes):
                centres[labels[i], axis] += points[axis, i]


@kernel
def deepest_valley(counts: np.ndarray, narrowest: float) -> tuple[float, float]:
    """The depth in standard errors, and the place in bins, of a histogram's clearest valley.

    A valley is a window with a denser window on each side. Square roots of Poisson counts have
    a standard error of one half, which makes windows of all widths comparable.
    """
    sizes, bins = len(WINDOWS), len(counts)
    roots = np.zeros((sizes, bins + 1))  # root density of the window that starts at each bin
    before, after = np.zeros((sizes, bins + 1)), np.zeros((sizes, bins + 1))
    for size in range(sizes):
        width, inside = WINDOWS[size], 0.0
        for end in range(1, bins + 1):
            inside += counts[end - 1] - (counts[end - 1 - width] if end > width else 0.0)
            if end >= width:
                roots[size, end - width] = math.sqrt((inside + 0.375) / width)
                before[size, end] = max(before[size, end - 1], roots[size, end - width])
        for start in range(bins - width, -1, -1):
            after[size, start] = max(after[size, start + 1], roots[size, start])
    depth, place = 0.0, 0.5 * bins
    for size in range(sizes):
        width = WINDOWS[size]
        if width < narrowest:
            continue
        for start in range(WINDOWS[0], bins - width - WINDOWS[0] + 1):
            floor, left, right = roots[size, start], 0.0, 0.0
            lowest_peak = floor / math.sqrt(SHALLOWEST)
            for other in range(sizes):
                low, high = before[other, start], after[other, start + width]
                per_error = 2.0 / math.sqrt(1.0 / width + 1.0 / WINDOWS[other])
                if low > lowest_peak:
                    left = max(left, (low - floor) * per_error)
                if high > lowest_peak:
                    right = max(right, (high - floor) * per_error)
            if min(left, right) > depth:
                depth, place = min(left, right), start + 0.5 * width
    return depth, place


@kernel
def valley_between(
    points: np.ndarray, labels: np.ndarray, sums: np.ndarray, a: int, b: int, beyond: np.ndarray
) -> float:
    """The depth of the valley along the discriminant of two pieces.

    `sums[piece]` adds up the outer products of (point, 1). `beyond` receives how far each point
    lies past the valley, towards `b`.
    """
    axes, size = points.shape
    count_a, count_b = sums[a, axes, axes], sums[b, axes, axes]
    system = np.zeros((axes, axes + 1))  # pooled scatter, then the difference of the means
    for j in range(axes):
        system[j, axes] = sums[b, j, axes] / count_b - sums[a, j, axes] / count_a
        for k in range(axes):
            system[j, k] = (
                sums[a, j, k] - sums[a, j, axes] * sums[a, k, axes] / count_a
                + sums[b, j, k] - sums[b, j, axes] * sums[b, k, axes] / count_b
            )  # fmt: skip
        system[j, j] += 4.0 * axes  # imagined points of pure noise keep small pieces honest
    for j in range(axes):
        for row in range(axes):
            if row != j:
                factor = system[row, j] / system[j, j]
                for k in range(j, axes + 1):
                    system[row, k] -= factor * system[j, k]
    for i in range(size):
        beyond[i] = 0.0
    mean_a = mean_b = square_a = square_b = length = 0.0
    for j in range(axes):
        weight = system[j, axes] / system[j, j]
        length += weight * weight
        mean_a += weight * sums[a, j, axes] / count_a
        mean_b += weight * sums[b, j, axes] / count_b
        for k in range(axes):
            square_a += weight * system[k, axes] / system[k, k] * sums[a, j, k] / count_a
            square_b += weight * system[k, axes] / system[k, k] * sums[b, j, k] / count_b
        for i in range(size):
            beyond[i] += np.float32(weight) * points[j, i]
    if not mean_b - mean_a > 1e-9:
        return 0.0
    # No cluster is narrower than the noise, so the histogram need not resolve less.
    low = mean_a - 1.5 * math.sqrt(max(square_a - mean_a * mean_a, length))
    high = mean_b + 1.5 * math.sqrt(max(square_b - mean_b * mean_b, length))
    per_bin = (high - low) / BINS
    counts = np.zeros((1, BINS))[0]  # two axes, like the others, so that one `zeros` is compiled
    for i in range(size):
        if (labels[i] == a or labels[i] == b) and low <= beyond[i] < high:
            counts[min(int((beyond[i] - low) / per_bin), BINS - 1)] += 1.0
    # Nor can a true valley be narrower; such gaps are what a fitted direction finds by chance.
    depth, place = deepest_valley(counts, max(9.0, 1.1 * math.sqrt(length) / per_bin))
    for i in range(size):
        beyond[i] -= np.float32(low + place * per_bin)
    return depth


@kernel
def tally(points: np.ndarray, point: int, sums: np.ndarray, piece: int, weight: float) -> None:
    """Add a point to a piece's sums, or with a negative weight take it away."""
    axes = len(points)
    sums[piece, axes, axes] += weight
    for j in range(axes):
        value = weight * points[j, point]
        sums[piece, j, axes] += value
        for k in range(axes):
            sums[piece, j, k] += value * points[k, point]


@kernel
def join_pieces(
    points: np.ndarray, weights: np.ndarray, labels: np.ndarray, sums: np.ndarray, hint: float
) -> None:
    """Merge pieces, nearest first, unless a valley parts them; then cut at the valley instead.

    A merge cannot be undone, so until the last sweep, when the pieces have grown and their
    borders have settled, a valley as shallow as `hint` is enough.
    """
    axes, size = points.shape
    count = len(sums)
    beyond = np.empty(size, np.float32)
    for i in range(size):
        tally(points, i, sums, int(labels[i]), weights[i])
    for needed in (hint, hint, SIGNIFICANT):
        parted = np.zeros((count, count))
        while True:
            a, b, least = count, count, np.inf
            for p in range(count):
                for q in range(p):
                    count_p, count_q = sums[p, axes, axes], sums[q, axes, axes]
                    if count_p and count_q and not parted[p, q]:
                        cost = 0.0
                        for j in range(axes):
                            step = sums[p, j, axes] / count_p - sums[q, j, axes] / count_q
                            cost += step * step
                        cost *= count_p * count_q / (count_p + count_q)
                        if cost < least:
                            a, b, least = q, p, cost
            if a == b:
                break
            count_a, count_b = sums[a, axes, axes], sums[b, axes, axes]
            rare = 15 <= min(count_a, count_b) < max(count_a, count_b) / 8
            if valley_between(points, labels, sums, a, b, beyond) + RARE_CREDIT * rare >= needed:
                parted[b, a] = 1.0
                for i in range(size):
                    if labels[i] == (a if beyond[i] > 0 else b):
                        tally(points, i, sums, int(labels[i]), -weights[i])
                        labels[i] = a + b - labels[i]
                        tally(points, i, sums, int(labels[i]), weights[i])
                continue
            for i in range(size):
                labels[i] = a if labels[i] == b else labels[i]
            for j in range(axes + 1):
                for k in range(axes + 1):
                    sums[a, j, k] += sums[b, j, k]
                    sums[b, j, k] = 0.0
            for other in range(count):
                parted[a, other] = parted[other, a] = 0.0
