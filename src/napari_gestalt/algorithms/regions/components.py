"""Connected pieces, by union-find: of a graph, and of a label image."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Bools, Floats, Ints, Longs
from ...core.kernels import in_chunks, kernel
from ...core.progress import checkpoint

_FAR = np.float32(1e30)


def components(count: int, pairs: Array) -> Ints:
    """The component of each of `count` nodes that (P, 2) `pairs` join.

    Components are numbered from 0, in the order of their first nodes.
    """
    parent = np.arange(count, dtype=np.int32)
    _join_pairs(parent, np.ascontiguousarray(pairs, np.int32).reshape(-1, 2))
    _number_trees(parent)
    return parent


def relabel(labels: Ints, table: Array) -> Ints:
    """Give label ``i`` the value ``table[i - 1]``; 0 stays 0."""
    out = np.empty(labels.shape, np.int32)
    values = np.concatenate([[0], table], dtype=np.int32, casting="unsafe")
    in_chunks(_look_up, out.size, out.size // 2, labels.reshape(-1), values, out.reshape(-1))
    return out


def number_in_order(labels: Ints) -> Ints:
    """Renumber positive `labels` in place, from 1 in the order of their first pixels."""
    _number_as_seen(labels.reshape(-1), np.zeros(labels.max() + 1, np.int32))
    return labels


def region_sizes(labels: Ints) -> Longs:
    """The number of pixels with each label from 1 up."""
    sizes = np.zeros(labels.max(initial=0) + 1, np.int64)
    _count_labels(labels.reshape(-1), sizes)
    return sizes[1:]


def label_pieces(labels: Array) -> Ints:
    """Number the face-connected pieces of a (Z, Y, X) image's labels from 1; 0 stays 0."""
    runs = _Runs.of(labels.astype(np.int32, order="C"))
    return runs.paint(np.arange(runs.piece_count, dtype=np.int32))


def absorb_fragments(labels: Ints, features: Floats, colours: Floats, large: float) -> Ints:
    """Make each label one connected piece, and renumber from 1. Overwrites `labels`.

    A label's largest piece stays, as does any piece of `large` pixels or more. Each other
    piece joins the neighbour that is nearest in `features`. ``colours[label - 1]`` stands
    for the mean features of a piece that stays.
    """
    runs = _Runs.of(labels)
    flat_features = features.reshape(len(features), -1)
    stays, means, loose = _describe_pieces(runs, flat_features, colours, large)
    parent = np.arange(runs.piece_count, dtype=np.int32)
    # Fragments may join only each other, but every pass halves the groups that are left.
    while len(loose):
        least, nearest = np.empty(len(loose), np.float32), np.empty(len(loose), np.int32)
        in_chunks(
            _probe, len(loose), 24 * len(loose), *runs[:4], loose, means, parent, least, nearest
        )
        loose = _join_nearest(runs.pieces, loose, least, nearest, stays, parent)
    _number_trees(parent)
    return runs.paint(parent)


class _Runs(NamedTuple):
    """Stretches of one label along a row, and the connected piece that each belongs to."""

    image: Ints  # Each pixel's run.
    starts: Ints  # Each run's first flat index, and then the image's size.
    labels: Ints
    pieces: Ints
    piece_count: int

    @classmethod
    def of(cls, image: Ints) -> "_Runs":
        """Find the runs of a (Z, Y, X) label image, which is overwritten with them."""
        rows = image.reshape(-1, image.shape[-1])
        first = np.zeros(len(rows) + 1, np.int64)
        in_chunks(_count_runs, len(rows), rows.size // 8, rows, first[1:])
        first = np.cumsum(first)
        starts, labels = np.empty(first[-1] + 1, np.int32), np.empty(first[-1], np.int32)
        in_chunks(_number_runs, len(rows), rows.size, rows, first, starts, labels)
        starts[-1] = image.size
        pieces = np.arange(len(labels), dtype=np.int32)
        in_chunks(
            _link_runs,
            len(rows),
            8 * len(labels),
            rows,
            image.shape[1],
            first,
            starts,
            labels,
            pieces,
        )
        for pairs in in_chunks(
            _missing_links, len(rows), rows.size // 2, image, first, starts, labels, pieces
        ):
            checkpoint()
            _join_pairs(pieces, pairs)
        return cls(image, starts, labels, pieces, _number_trees(pieces))

    def paint(self, groups: Ints) -> Ints:
        """Overwrite the image with each piece's group, numbered from 1; label 0 gets 0."""
        is_used = np.zeros(self.piece_count, bool)
        group_of_run = groups.take(self.pieces)
        is_used[group_of_run] = self.labels > 0
        values = (np.cumsum(is_used, dtype=np.int32) * is_used).take(group_of_run)
        flat = self.image.reshape(-1)
        in_chunks(_look_up, flat.size, flat.size // 2, flat, values, flat)
        return self.image


@kernel
def _root(parent: Ints, node: int) -> int:
    while parent[np.uint32(node)] != node:
        parent[np.uint32(node)] = parent[np.uint32(parent[np.uint32(node)])]
        node = parent[np.uint32(node)]
    return node


@kernel
def _join_pairs(parent: Ints, pairs: Ints) -> None:
    """The lower root wins, so that a parent always comes before its children."""
    for i in range(len(pairs)):
        one, another = _root(parent, pairs[i, 0]), _root(parent, pairs[i, 1])
        parent[np.uint32(max(one, another))] = min(one, another)


@kernel
def _number_trees(parent: Ints) -> int:
    """Replace each node's parent by its tree's number, and count the trees."""
    count = 0
    for node in range(len(parent)):
        is_root = parent[node] == node
        parent[node] = count if is_root else parent[np.uint32(parent[node])]
        count += is_root
    return count


@kernel
def _look_up(start: int, stop: int, keys: Ints, values: Ints, out: Ints) -> None:
    for i in range(np.uint64(start), np.uint64(stop)):
        out[i] = values[np.uint32(keys[i])]


@kernel
def _number_as_seen(labels: Ints, numbers: Ints) -> None:
    count = 0
    for i in range(len(labels)):
        label = np.uint32(labels[i])
        if not numbers[label]:
            count += 1
            numbers[label] = count
        labels[i] = numbers[label]


@kernel
def _count_labels(labels: Ints, sizes: Longs) -> None:
    start = 0
    for stop in range(1, len(labels) + 1):
        if stop == len(labels) or labels[stop] != labels[stop - 1]:
            sizes[labels[start]] += stop - start
            start = stop


@kernel
def _count_runs(start: int, stop: int, rows: Ints, counts: Longs) -> None:
    for row in range(start, stop):
        left, right = rows[row], rows[row, 1:]
        count = 1
        for x in range(len(right)):
            count += left[x] != right[x]
        counts[row] = count


@kernel
def _number_runs(
    start: int, stop: int, rows: Ints, first: Longs, starts: Ints, labels: Ints
) -> None:
    width = rows.shape[1]
    for row in range(start, stop):
        # From right to left and without a branch, so that the last write to a run is its start.
        line, run = rows[row], np.uint64(first[row + 1] - 1)
        previous = line[width - 1]
        for back in range(width):
            x = width - 1 - back
            label = line[np.uint64(x)]
            run -= np.uint64(label != previous)
            starts[run], labels[run], line[np.uint64(x)] = row * width + x, label, run
            previous = label


@kernel
def _link_runs(
    start: int,
    stop: int,
    rows: Ints,
    height: int,
    first: Longs,
    starts: Ints,
    labels: Ints,
    parent: Ints,
) -> None:
    """Make most of the joins without a branch: a run takes the parent of one above its ends."""
    flat, width = rows.reshape(-1), rows.shape[1]
    for row in range(start + 1, stop):
        if row % height:
            for run in range(np.uint32(first[row]), np.uint32(first[row + 1])):
                linked = np.int32(run)
                for end in (starts[run] + 0, starts[run + np.uint32(1)] - 1):
                    above = np.uint32(flat[np.uint32(end - width)])
                    linked += (labels[above] == labels[run]) * (parent[above] - linked)
                parent[run] = linked


@kernel
def _missing_links(
    start: int, stop: int, image: Ints, first: Longs, starts: Ints, labels: Ints, parent: Ints
) -> Ints:
    """Pairs of parents whose runs overlap, which they do at the first pixel of one of them."""
    flat = image.reshape(-1)
    pairs, count = np.empty((4 * (first[stop] - first[start]) + 1, 2), np.int32), np.uint64(0)
    for row in range(start, stop):
        for step in _steps(row, image.shape):
            if step:
                for run in range(np.uint32(first[row]), np.uint32(first[row + 1])):
                    other = np.uint32(flat[np.uint32(starts[run] + step)])
                    pairs[count, 0], pairs[count, 1] = parent[run], parent[other]
                    count += np.uint64(
                        (labels[other] == labels[run]) & (parent[other] != parent[run])
                    )
    return pairs[:count]


@kernel
def _steps(row: int, shape: tuple[int, int, int]) -> tuple[int, int, int, int]:
    """The steps in flat index to the rows above, below, behind and in front; 0 for none."""
    planes, height, width = shape
    z = int(np.uint32(row) // np.uint32(height))
    y, area = row - z * height, height * width
    return -width * (y > 0), width * (y < height - 1), -area * (z > 0), area * (z < planes - 1)


def _describe_pieces(
    runs: "_Runs", features: Floats, colours: Floats, large: float
) -> tuple[Bools, Floats, Ints]:
    """Whether each piece stays, its mean features, and the runs of those that do not stay."""
    count = runs.piece_count
    stays, means = np.zeros(count, bool), np.zeros((count, len(features)), np.float32)
    sizes, owners = np.zeros((2, count), np.int32)
    largest, loose = np.zeros(len(colours) + 1, np.int32), np.empty(len(runs.labels) + 1, np.int32)
    loose_count = _sort_out_pieces(
        *runs[1:4], features, colours, large, sizes, owners, largest, stays, means, loose
    )
    return stays, means, loose[:loose_count]


@kernel
def _sort_out_pieces(
    starts: Ints,
    labels: Ints,
    pieces: Ints,
    features: Floats,
    colours: Floats,
    large: float,
    sizes: Ints,
    owners: Ints,
    largest: Ints,
    stays: Bools,
    means: Floats,
    loose: Ints,
) -> int:
    count = len(stays)
    for run in range(len(labels)):
        sizes[np.uint32(pieces[run])] += starts[run + 1] - starts[run]
        owners[np.uint32(pieces[run])] = labels[run]
    for piece in range(count):
        largest[owners[piece]] = max(largest[owners[piece]], sizes[piece])
    for piece in range(count):
        owner = owners[piece]
        is_largest = sizes[piece] == largest[owner]
        largest[owner] += is_largest  # So that a tie goes to the first piece alone.
        if is_largest | (owner == 0) | (sizes[piece] >= large):
            stays[piece] = True
            for c in range(len(features)):
                means[piece, c] = colours[owner - 1, c]
    loose_count = np.uint64(0)
    for run in range(len(labels)):
        loose[loose_count] = run
        loose_count += np.uint64(not stays[np.uint32(pieces[run])])
    for c in range(len(features)):
        for run in loose[:loose_count]:
            # A fragment's runs are short, so their ends stand for them.
            fragment, first, stop = np.uint32(pieces[run]), starts[run], starts[run + 1]
            ends = features[c, np.uint32(first)] + features[c, np.uint32(stop - 1)]
            means[fragment, c] += ends * np.float32(stop - first) / np.float32(2 * sizes[fragment])
    return int(loose_count)


@kernel
def _probe(
    start: int,
    stop: int,
    image: Ints,
    starts: Ints,
    labels: Ints,
    pieces: Ints,
    loose: Ints,
    means: Floats,
    groups: Ints,
    least: Floats,
    nearest: Ints,
) -> None:
    """For each loose run, the nearest piece of another group at its ends, and how far it is."""
    planes, _, width = image.shape
    flat = image.reshape(-1)
    for i in range(start, stop):
        run = loose[i]
        first, last = starts[np.uint32(run)], starts[np.uint32(run + 1)] - 1
        piece, row = np.uint32(pieces[np.uint32(run)]), int(np.uint32(first) // np.uint32(width))
        up, down, behind, ahead = _steps(row, image.shape)
        left, right = first - (first > row * width), last + (last + 1 < (row + 1) * width)
        probes = (left, right, first + up, last + down, last + behind, first + ahead)
        best, choice = _FAR, 0
        for side in range(6 if planes > 1 else 4):
            other = np.uint32(flat[np.uint32(probes[side])])
            beside = np.uint32(pieces[other])
            distance = np.float32((labels[other] == 0) | (groups[beside] == groups[piece])) * _FAR
            for c in range(means.shape[1]):
                distance += (means[piece, c] - means[beside, c]) ** 2
            choice += (distance < best) * (pieces[other] - choice)
            best = min(distance, best)
        least[i], nearest[i] = best, choice


@kernel
def _join_nearest(
    pieces: Ints, loose: Ints, least: Floats, nearest: Ints, stays: Bools, parent: Ints
) -> Ints:
    """Join each group of `loose` runs to its nearest neighbour, and return those still loose.

    Before and after, each piece's parent is the root of its group.
    """
    best, choice = np.empty(len(parent), np.float32), np.empty(len(parent), np.int32)
    best[:] = _FAR
    for i in range(len(loose)):
        group = np.uint32(parent[np.uint32(pieces[np.uint32(loose[i])])])
        choice[group] += (least[i] < best[group]) * (nearest[i] - choice[group])
        best[group] = min(least[i], best[group])
    for i in range(len(parent)):
        if best[i] < _FAR:
            one, another = _root(parent, i), _root(parent, choice[i])
            stays[min(one, another)] = stays[one] | stays[another]
            parent[max(one, another)] = min(one, another)
        elif parent[i] == i:
            stays[i] = True  # With no neighbour to join, it is an island of the mask.
    for i in range(len(parent)):
        parent[i] = parent[np.uint32(parent[i])]
    kept = np.uint64(0)
    for run in loose:
        loose[kept] = run
        kept += np.uint64(not stays[np.uint32(parent[np.uint32(pieces[np.uint32(run)])])])
    return loose[:kept]
