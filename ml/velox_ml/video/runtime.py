"""Runs an image network: compiled by OpenVINO on a CPU, and through torch on a GPU.

A network is converted once for each size of picture and kept on disk, so a later process on a CPU
imports neither torch nor the library that defines the network.
"""

import hashlib
import importlib.metadata
import os
import shutil
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from numpy.typing import NDArray

Outputs = list[NDArray[Any]]

_IMAGENET_MEAN = (123.675, 116.28, 103.53)
_IMAGENET_STD = (58.395, 57.12, 57.375)
# Each stream holds its own working copy of a network, and few batches have more images than this.
_MOST_STREAMS = 16
# Neither torch's tracer nor a first import is safe in two threads at once.
_PREPARING = threading.RLock()


@cache
def best_device() -> str:
    # Asking torch takes seconds, so it is asked only where NVIDIA's driver is installed.
    if shutil.which("nvidia-smi") is None:
        return "cpu"
    import torch

    # `is_available` is also true of a card that is too old for this build of torch, so a sum is tried.
    try:
        torch.ones(2, device="cuda").sum().item()
    except (AssertionError, RuntimeError):
        return "cpu"
    return "cuda"


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def standardised(images: Any) -> Any:
    """A tensor of RGB bytes, channels last, as the floats, channels first, that ImageNet backbones expect."""
    floats = images.float()
    return ((floats - floats.new_tensor(_IMAGENET_MEAN)) / floats.new_tensor(_IMAGENET_STD)).movedim(-1, -3)


@cache
def _openvino() -> Any:
    # OpenVINO reports every import to its maker, and has no setting against that. Where it cannot
    # import its telemetry package, it uses a stand-in of its own that sends nothing.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    return openvino


@cache
def _core() -> Any:
    openvino = _openvino()
    # The first view of a tensor lets the GIL go while it holds a C++ lock, and a second thread would then wait for
    # that lock, GIL in hand, for ever. So the first is taken here, where threads come one at a time.
    _ = openvino.Tensor(openvino.Type.u8, [1]).data
    return openvino.Core()


def _convert(module: Any, shape: tuple[int, ...], file: Path) -> None:
    import torch

    openvino = _openvino()
    example = torch.zeros(1, 3, *shape[:2])
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        exported = torch.export.export(module.eval(), (example,))
        model = openvino.convert_model(exported, example_input=example, input=list(example.shape))
    steps = openvino.preprocess.PrePostProcessor(model)
    steps.input().tensor().set_element_type(openvino.Type.u8).set_layout(openvino.Layout("NHWC"))
    steps.input().model().set_layout(openvino.Layout("NCHW"))
    steps.input().preprocess().convert_element_type(openvino.Type.f32).mean(_IMAGENET_MEAN).scale(_IMAGENET_STD)
    with tempfile.TemporaryDirectory(dir=file.parent) as folder:
        draft = Path(folder, file.name)
        openvino.save_model(steps.build(), draft, compress_to_fp16=False)
        # The graph goes last, so one that exists has its weights.
        draft.with_suffix(".bin").replace(file.with_suffix(".bin"))
        draft.replace(file)


def _load(file: Path) -> Any:
    # An image to each core: these networks are too small to share one image well.
    streams = min(usable_cores(), _MOST_STREAMS)
    options = {
        "NUM_STREAMS": str(streams),
        "INFERENCE_NUM_THREADS": streams,
        "ENABLE_CPU_PINNING": False,
        "ENABLE_HYPER_THREADING": True,
        # Some processors default to half precision, and features must not depend on the machine.
        "INFERENCE_PRECISION_HINT": "f32",
        # Halves the time to compile. In this mode the cache holds no second copy of the weights.
        "CACHE_DIR": str(file.parent / "compiled"),
        "CACHE_MODE": "OPTIMIZE_SIZE",
    }
    return _core().compile_model(file, "CPU", options)


class Network:
    """A torch module that takes a batch of standardised images and gives a tensor, or a tuple of them.

    `name` must change whenever the module or its weights do. `build` is called only where no converted
    copy is in `folder`, which by default is shared by every home. One network may serve several threads.
    """

    def __init__(self, name: str, build: Callable[[], Any], folder: Path | None = None) -> None:
        self._name = name
        self._build = build
        self._folder = folder or platformdirs.user_cache_path("velox") / "networks"
        self._on_gpu: Any = None
        self._compiled: dict[tuple[int, ...], Any] = {}

    def __call__(self, images: Sequence[NDArray[np.uint8]] | NDArray[np.uint8]) -> Outputs:
        """Each of the module's outputs for RGB images of one size, with a row per image."""
        return self._run_on_gpu(np.stack(list(images))) if best_device() == "cuda" else self._run_compiled(images)

    def is_converted(self, shape: tuple[int, ...]) -> bool:
        return self._file(shape).exists()

    def compiled(self, shape: tuple[int, ...]) -> Any:
        """OpenVINO's model for images of this shape, converted if need be."""
        with _PREPARING:
            if shape not in self._compiled:
                from filelock import FileLock

                file = self._file(shape)
                # Processes that start together convert once, and none reads the cache that another is writing.
                with FileLock(file.with_suffix(".lock")):
                    try:
                        self._compiled[shape] = _load(file)
                    except RuntimeError:  # it is not there yet, or is damaged
                        self.convert(shape)
                        self._compiled[shape] = _load(file)
            return self._compiled[shape]

    def convert(self, shape: tuple[int, ...]) -> None:
        _convert(self._build(), shape, self._file(shape))

    def _file(self, shape: tuple[int, ...]) -> Path:
        identity = (self._name, shape, importlib.metadata.version("openvino"))
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self._folder / f"{hashlib.sha256(repr(identity).encode()).hexdigest()[:24]}.xml"

    def _run_on_gpu(self, images: NDArray[np.uint8]) -> Outputs:
        import torch

        with _PREPARING:
            if self._on_gpu is None:
                self._on_gpu = self._build().eval().to("cuda", memory_format=torch.channels_last)
                # Full precision, so that features made on a GPU and on a CPU can share a model.
                torch.backends.cudnn.allow_tf32 = False
        with torch.inference_mode():
            outputs = self._on_gpu(standardised(torch.from_numpy(images).cuda()))
        return [output.cpu().numpy() for output in (outputs if isinstance(outputs, tuple) else [outputs])]

    def _run_compiled(self, images: Sequence[NDArray[np.uint8]] | NDArray[np.uint8]) -> Outputs:
        model = self.compiled(images[0].shape)
        requests = [model.create_infer_request() for _ in images]
        for request, image in zip(requests, images, strict=True):
            request.input_tensors[0].data[0] = image
            request.start_async()
        for request in requests:
            request.wait()
        outputs = zip(*(request.output_tensors for request in requests), strict=True)
        return [np.concatenate([tensor.data for tensor in tensors]) for tensors in outputs]
