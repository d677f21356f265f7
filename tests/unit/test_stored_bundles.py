"""Bundles that earlier releases stored, of made-up horses, beside what those releases said with them."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest
from populations import probabilities
from safetensors.numpy import load_file

from velox_ml.models.formats import NewerBundle, open_bundle
from velox_ml.models.packing import pack

STORED = Path(__file__).parents[1] / "stored"


def test_a_bundle_of_the_first_format_says_what_it_said():
    views = load_file(STORED / "bundle_format_1_said.safetensors")
    bundle = open_bundle((STORED / "bundle_format_1.safetensors").read_bytes())
    np.testing.assert_allclose(probabilities(bundle, views), views["probability"], rtol=1e-9)


def test_a_bundle_of_a_later_release_is_refused():
    bundle = open_bundle((STORED / "bundle_format_1.safetensors").read_bytes())
    with pytest.raises(NewerBundle):
        open_bundle(pack(dataclasses.replace(bundle, format=bundle.format + 1)))
