from dataclasses import replace

import pytest

from napari_gestalt.core.progress import listening
from napari_gestalt.learning.hub import SAM


def test_a_download_reports_progress_can_be_cancelled_and_happens_once(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    small, stages = replace(SAM, files=("config.json",)), []

    def cancel(stage):
        if "MB" in stage:
            raise KeyError

    with listening(cancel), pytest.raises(KeyError):
        small.folder()
    assert not small.is_downloaded
    with listening(stages.append):
        folder = small.folder()
        assert stages[-1] == "Downloading SAM 2.1 tiny: 0 of 156 MB"
        stages.clear()
        assert small.folder() == folder
    assert (folder / "config.json").is_file()
    assert (folder.name, small.is_downloaded, stages) == (SAM.revision, True, [])
