"""``python -m napari_gestalt`` is the ``gestalt`` command."""

from .cli import main

if __name__ == "__main__":
    main()
