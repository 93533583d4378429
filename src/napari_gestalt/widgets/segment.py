"""The panels of Layers > Segment."""

from .method_panel import MethodPanel


class SuperpixelsPanel(MethodPanel):
    """Small regions that follow the image's edges."""

    panel = "superpixels"


class NormalizedCutPanel(MethodPanel):
    """Many regions, or foreground and background."""

    panel = "cuts"


class ObjectsPanel(MethodPanel):
    """One label for each object or region."""

    panel = "objects"


class ClusterPanel(MethodPanel):
    """Classes of like colour, and the watershed."""

    panel = "clusters"
