"""The usual way to do each method's job with other libraries, for the wide benchmark."""

from functools import partial

import numpy as np
from fast_slic.avx2 import SlicAvx2
from skimage import filters, segmentation
from sklearn.cluster import KMeans, MeanShift
from sklearn.kernel_approximation import Nystroem

from . import cuts, objects

MOST_FAST_SLIC = 30_000  # Its labels have 16 bits.
MOST_MEAN_SHIFT = 512**2  # The clusters benchmark has a larger case, which takes minutes.


def peer_of(method, image, axes):
    """The name and call of the fastest peer; None if there is none for this kind and size."""
    if axes == "TYX":
        each = [peer_of(method, frame, "YX") for frame in image]
        return each[0] and (each[0][0], lambda: [run() for _, run in each])
    channels = image if axes == "CYX" else image[None]
    first, columns = channels[0], channels.reshape(len(channels), -1).T
    count = first.size // 20**first.ndim

    if method == "superpixels" and axes == "YX" and count <= MOST_FAST_SLIC:
        rgb = _eight_bit_rgb(image)
        return "fast-slic", lambda: SlicAvx2(num_components=count).iterate(rgb)
    if method == "superpixels":
        return "slic", partial(
            segmentation.slic, image, count, 0.1, channel_axis=0 if axes == "CYX" else None
        )
    if method == "normalized_cut" and axes == "YX":
        return "cut_normalized", partial(cuts.skimage_cut, _eight_bit_rgb(image))
    if method == "mean_shift" and image.size <= MOST_MEAN_SHIFT:
        return "MeanShift", lambda: MeanShift(bandwidth=200, bin_seeding=True).fit(columns)
    return {
        "dbscan": ("Otsu, watershed", partial(objects.otsu, first, None, 1, 6)),
        "bipartition": ("Otsu", lambda: first > filters.threshold_otsu(first)),
        "nystrom": ("Nystroem, KMeans", partial(_nystroem, columns)),
        "kmeans": ("KMeans", partial(_kmeans, columns)),
        "watershed": ("watershed", partial(_watershed, channels, count)),
    }.get(method)


def _eight_bit_rgb(image):
    """For peers that take nothing else. It is not timed."""
    return np.dstack([image >> 4] * 3).astype(np.uint8)


def _kmeans(columns):
    return KMeans(8, n_init=1, random_state=0).fit_predict(columns)


def _nystroem(columns):
    scaled = (columns / (columns.std() * columns.shape[1] ** 0.5)).astype(np.float32)
    return _kmeans(Nystroem(gamma=1, n_components=8, random_state=0).fit_transform(scaled))


def _watershed(channels, count):
    squares = sum(filters.sobel(filters.gaussian(each, 1.5)) ** 2 for each in channels)
    return segmentation.watershed(squares, count)
