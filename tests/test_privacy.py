import os
import subprocess
import sys

import pytest
from conftest import LEARNER, LEARNER_TEXT, ROOT


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        ["assess", LEARNER, "--text", LEARNER_TEXT],
        ["batch", ROOT / "examples/class.csv", "-o", "results", "--workers", "2"],
    ],
    ids=["assess", "batch"],
)
def test_a_run_leaves_no_device_id_or_queued_event_in_the_home_folder(command, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    # ONNX Runtime is also silent where it sees a CI variable, so the run gets none of this process's environment.
    kept = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    environment = kept | {"HOME": str(home), "TMPDIR": str(home)}
    subprocess.run([sys.executable, "-m", "capl", *command], cwd=tmp_path, env=environment, check=True)
    assert [path for path in home.rglob("*") if path.is_file()] == []
