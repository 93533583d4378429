"""Install the package outside the checkout, from a wheel and from a git URL, and use each copy.

The dependencies come from the environment that runs this. The git URL gives the last commit.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        pip("wheel", "--wheel-dir", scratch, ROOT)
        (wheel,) = scratch.glob("*.whl")
        for kind, source in {"wheel": wheel, "git": f"git+{ROOT.as_uri()}"}.items():
            site = scratch / kind
            pip("install", "--target", site, source)
            variables = os.environ | {"PYTHONPATH": str(site)}
            subprocess.check_call([sys.executable, __file__, site], cwd=scratch, env=variables)
            print(f"The copy installed from {kind} works.", flush=True)


def pip(command: str, *arguments: str | Path) -> None:
    options = ["--quiet", "--no-deps", "--no-build-isolation"]
    subprocess.check_call([sys.executable, "-m", "pip", command, *options, *arguments])


def use_copy(site: Path) -> None:
    from importlib.metadata import distribution

    import numpy as np
    from npe2 import PluginManifest
    from npe2.manifest.utils import import_python_name

    import napari_gestalt as gestalt

    # The checkout is installed here too, and must not stand in for a missing part.
    assert Path(gestalt.__file__).is_relative_to(site), gestalt.__file__
    assert distribution("napari-gestalt").locate_file("") == site
    assert (site / "napari_gestalt_manifest" / "napari.yaml").is_file()

    contributions = PluginManifest.from_distribution("napari-gestalt").contributions
    assert contributions.widgets
    for command in contributions.commands:
        assert callable(import_python_name(command.python_name)), command.id

    halves = np.zeros((40, 60), np.uint16)
    halves[:, 27:] = 1000
    labels = gestalt.superpixels(halves, count=12)
    assert gestalt.metrics.asa(labels, halves) == 1
    assert 6 <= labels.max() <= 24


if __name__ == "__main__":
    if len(sys.argv) > 1:
        use_copy(Path(sys.argv[1]))
    else:
        main()
