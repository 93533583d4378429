"""Pretrained weights: fetched once from the Hugging Face hub, or read from the user's folder."""

from contextvars import copy_context
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..core.progress import checkpoint

_EXTRA = ("torch", "transformers", "safetensors", "huggingface_hub")


def has_extra() -> bool:
    """Whether the packages of the extra `learn` are installed. It imports none of them."""
    return all(find_spec(package) for package in _EXTRA)


def require_extra() -> None:
    """Raise an ImportError that says how to add the extra `learn`, if it is missing."""
    if not has_extra():
        raise ImportError(
            "To use a network, add the learn extra: in your clone of "
            'napari-gestalt, run pip install ".[learn]".'
        )


@dataclass(frozen=True)
class Weights:
    """The files of one published network, at one revision."""

    name: str
    repository: str
    revision: str
    megabytes: int
    files: tuple[str, ...] = ("model.safetensors",)

    @property
    def is_downloaded(self) -> bool:
        """Whether `folder` can answer without the network."""
        return has_extra() and self._cached() is not None

    def folder(self, own: Path | None = None) -> Path:
        """Return the folder that holds the files: `own`, or the hub's cache, filled if need be.

        Raises
        ------
        OSError
            If `own` lacks a file, or the download fails.
        """
        if own is None:
            require_extra()
            return self._cached() or self._download()
        own = Path(own).expanduser()
        if missing := [name for name in self.files if not (own / name).is_file()]:
            raise FileNotFoundError(
                f"There is no {' or '.join(missing)} in {own}. Name a folder that holds "
                f"the files of {self.repository} from the Hugging Face hub."
            )
        return own

    def _cached(self) -> Path | None:
        from huggingface_hub import try_to_load_from_cache

        for name in self.files:
            path = try_to_load_from_cache(self.repository, name, revision=self.revision)
            if not isinstance(path, str):
                return None
        return Path(str(path)).parent

    def _download(self) -> Path:
        from huggingface_hub import hf_hub_download
        from huggingface_hub.utils.tqdm import tqdm

        context, total = copy_context(), self.megabytes
        stage = f"Downloading {self.name}"
        stops: list[Exception] = []

        class Progress(tqdm):
            received = 0.0

            def update(self, n: float | None = 1) -> Any:
                self.received += n or 0
                text = f"{stage}: {min(self.received / 1e6, total):.0f} of {total} MB"
                try:
                    # The client may call from a thread of its own.
                    context.copy().run(checkpoint, text)
                except Exception as stop:
                    stops.append(stop)
                    raise
                return super().update(n)

        checkpoint(stage)
        try:
            paths = [
                hf_hub_download(self.repository, name, revision=self.revision, tqdm_class=Progress)
                for name in self.files
            ]
        except Exception as error:  # The client's transports share no type of error.
            if stops:
                raise stops[0] from None
            raise OSError(
                f"Could not download {self.name} ({self.repository}, {total} MB) from the "
                f"Hugging Face hub: {error}"
            ) from error
        return Path(paths[0]).parent


ENCODER = Weights(
    "ResNet-18", "timm/resnet18.a1_in1k", "491b427b45c94c7fb0e78b5474cc919aff584bbf", 47
)
SAM = Weights(
    "SAM 2.1 tiny",
    "facebook/sam2.1-hiera-tiny",
    "de431c4043854a71d8101e17995dfe596bf101a5",
    156,
    ("config.json", "model.safetensors"),
)
