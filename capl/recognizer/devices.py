"""Chooses where the recognizer runs, and says why a GPU goes unused. It imports torch only to try a GPU."""

import os
import platform
import shutil
import sys
import warnings
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from capl.core.emissions import Recognizer
from capl.core.errors import SetupError, install_advice, require_extra
from capl.core.frames import RATE
from capl.core.progress import say


class Device(str):
    """A name that torch takes, such as "cuda:1"."""

    @property
    def type(self) -> str:
        return self.partition(":")[0]


CPU = Device("cpu")

# torch raises these for a backend that is not built in, a missing kernel, an unsupported type and a lack of memory.
_DEVICE_ERRORS = (RuntimeError, AssertionError, ImportError, TypeError)
_AMD_DRIVER = Path("/dev/kfd")  # torch's builds for ROCm call those GPUs cuda too


def choose_device(name: str) -> Device:
    if name == "cpu" or (name == "auto" and not has_gpu()):
        return CPU
    require_extra("torch", "gpu", f"the device {name!r}")
    try:
        with warnings.catch_warnings(action="ignore"):
            return _tried(Device("cuda" if name == "auto" else name))
    except _DEVICE_ERRORS as error:
        return _cpu_instead(name, error)


def build_on_device(name: str, build: Callable[[Device], Recognizer]) -> tuple[Recognizer, Device]:
    """The recognizer on the named device, or under "auto" on the CPU if the GPU cannot load and run it."""
    device = choose_device(name)
    if device != CPU:
        import torch

        try:
            recognizer = build(device)
            recognizer([np.random.default_rng(0).standard_normal(RATE, np.float32)])
            return recognizer, device
        except (MemoryError, *_DEVICE_ERRORS) as error:
            _cpu_instead(name, error)
        torch.cuda.empty_cache()
    return build(CPU), CPU


def has_gpu() -> bool:
    if sys.platform == "darwin" and platform.machine() == "arm64":
        _say_using_cpu("capl is untested on Apple's GPU; --device mps tries it")
    elif _has_nvidia_driver():
        if not (obstacle := _cuda_obstacle()):
            return True
        _say_using_cpu(obstacle)
    elif _AMD_DRIVER.exists():
        return not _cuda_obstacle()
    return False


def first_sentence(error: object) -> str:
    """torch's messages run to a page."""
    return str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")


def _has_nvidia_driver() -> bool:
    return bool(shutil.which("nvidia-smi")) or Path("/dev/nvidiactl").exists()


def _cuda_obstacle() -> str | None:
    if not find_spec("torch"):
        return f"the NVIDIA GPU {install_advice('gpu')}, or hide this line with --device cpu"
    if version("torch").endswith("+cpu"):
        return (
            "the installed PyTorch was built without CUDA, as pip's is on Windows. To use the NVIDIA GPU, install a "
            "CUDA build from https://pytorch.org/get-started/locally/; --device cpu hides this line"
        )
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return "CUDA_VISIBLE_DEVICES hides the GPU"
    import torch

    with warnings.catch_warnings(record=True, action="always") as complaints:  # torch's page on an old driver
        if torch.cuda.is_available():
            return None
    complaint = first_sentence(complaints[0].message) if complaints else "nvidia-smi may tell why"
    return f"PyTorch cannot reach the NVIDIA GPU ({complaint})"


def _tried(device: Device) -> Device:
    """A GPU that is too old for this build of torch still counts as available, and fails at its first sum."""
    import torch

    probe = torch.ones(2, 2, device=device)
    (probe @ probe).sum().item()
    if probe.is_cuda:
        torch.backends.cuda.enable_cudnn_sdp(False)  # it plans anew for each length of recording
    return Device(probe.device)


def _cpu_instead(name: str, error: BaseException) -> Device:
    reason = first_sentence(error)
    if name != "auto":
        raise SetupError(f"the device {name!r} is not available ({reason}); use auto, cpu, cuda or cuda:N") from error
    _say_using_cpu(f"the GPU cannot run the model ({reason})")
    return CPU


@cache
def _say_using_cpu(reason: str) -> None:
    """Once for each reason, however many pipelines are loaded."""
    say(f"using the CPU, since {reason}")
