"""Photos, volumes and scenes as pixels on a grid, and maps written back on that grid."""

from softmeans.io.image.arrays import MOST_BANDS
from softmeans.io.image.formats import load_format
from softmeans.io.image.grid import Grid
from softmeans.io.image.picture import ChannelAxis, Picture
from softmeans.io.image.reading import ZERO, Image, Source, is_path, list_sources, read_image

__all__ = [
    "MOST_BANDS",
    "ZERO",
    "ChannelAxis",
    "Grid",
    "Image",
    "Picture",
    "Source",
    "is_path",
    "list_sources",
    "load_format",
    "read_image",
]
