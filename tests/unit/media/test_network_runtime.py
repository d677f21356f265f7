import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import filelock
import huggingface_hub.constants
import numpy as np
import pytest
import torch

from velox_ml.video.runtime import Network, best_device, standardised

IMAGES = np.random.default_rng(0).integers(0, 256, (7, 16, 24, 3), np.uint8)
on_a_cpu = pytest.mark.skipif(best_device() != "cpu", reason="a GPU runs networks through torch")


def module():
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.BatchNorm2d(4), torch.nn.Hardswish()).eval()


def test_threads_that_share_a_network_each_get_torchs_answer(tmp_path):
    network = Network("small", module, tmp_path)
    expected = module()(standardised(torch.from_numpy(IMAGES))).detach().numpy()
    with ThreadPoolExecutor(4) as pool:
        for start, outputs in enumerate(pool.map(lambda start: network(IMAGES[start:]), range(7))):
            assert outputs[0] == pytest.approx(expected[start:], abs=1e-4)


@on_a_cpu
@pytest.mark.parametrize("suffix", ["xml", "bin"])
def test_a_damaged_copy_is_converted_again(tmp_path, suffix):
    expected = Network("small", module, tmp_path)(IMAGES)[0]
    file = next(tmp_path.glob(f"*.{suffix}"))
    cut = file.read_bytes()[:20]
    file.unlink()
    file.write_bytes(cut)
    assert np.array_equal(Network("small", module, tmp_path)(IMAGES)[0], expected)


@on_a_cpu
def test_the_process_that_first_needs_a_pretrained_network_never_holds_torch(tmp_path):
    program = """
import sys, numpy
from velox_ml.video.backbone import embed_images
print(embed_images([numpy.zeros((9, 9, 3), "uint8")]).shape[0], "torch" in sys.modules)
"""
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path), "HF_HOME": huggingface_hub.constants.HF_HOME}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["1", "False"]
    assert list(tmp_path.glob("velox/networks/compiled/*"))


@on_a_cpu
def test_a_later_process_needs_no_torch_and_reports_to_nobody(tmp_path):
    Network("small", module, tmp_path)(IMAGES)
    program = f"""
import sys, numpy, pathlib
from velox_ml.video.runtime import Network
Network("small", None, pathlib.Path({str(tmp_path)!r}))(numpy.zeros((1, 16, 24, 3), "uint8"))
print([name for name in ("torch", "openvino_telemetry") if sys.modules.get(name)])
"""
    home = tmp_path / "home"
    home.mkdir()
    environment = os.environ | {"HOME": str(home), "CI": ""}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "[]"
    assert not list(home.iterdir())


@on_a_cpu
def test_a_card_that_torch_sees_and_cannot_use_leaves_the_work_to_the_cpu(monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name: name)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert best_device.__wrapped__() == "cpu"


@on_a_cpu
def test_no_other_process_may_convert_or_load_a_network_that_is_being_converted(tmp_path):
    def build():
        with pytest.raises(filelock.Timeout):
            filelock.FileLock(next(tmp_path.glob("*.lock"))).acquire(timeout=0)
        return module()

    assert Network("small", build, tmp_path)(IMAGES)[0].shape == (7, 4, 14, 22)


# OpenVINO imports NumPy as it makes its first array, so a slow import holds one thread there until the other comes.
TWO_FIRST_USES = """
import builtins, pathlib, sys, time
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from velox_ml.video.runtime import Network

network, images = Network("small", None, pathlib.Path(sys.argv[1])), np.zeros((1, 16, 24, 3), np.uint8)
network.compiled(images[0].shape)
with ThreadPoolExecutor(2) as pool:
    usual_import = builtins.__import__
    builtins.__import__ = lambda *arguments, **options: time.sleep(0.05) or usual_import(*arguments, **options)
    print(*(outputs[0].shape[1] for outputs in pool.map(network, [images, images])))
"""


@on_a_cpu
def test_two_threads_may_be_the_first_to_use_a_network(tmp_path):
    Network("small", module, tmp_path)(IMAGES)
    command = [sys.executable, "-c", TWO_FIRST_USES, tmp_path]
    assert subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout.split() == ["4", "4"]
