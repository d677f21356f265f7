"""Keypoints for a whole clip: find the horse, then place the points on crops that follow it."""

from collections.abc import Sequence

import numpy as np
import torch
from safetensors.torch import load

from velox_ml.pose.framing import Framing, crop_size, follow_horse, frame_horse, move_points, warp
from velox_ml.pose.keypoints import Floats, Keypoints
from velox_ml.pose.model import PoseModel
from velox_ml.pose.network import HEAD, build_network
from velox_ml.pose.skeleton import mirrored_columns
from velox_ml.video.backbone import as_network_input, best_device
from velox_ml.video.clips import Clip, Image
from velox_ml.video.features import UnusableWalk

_BATCH_SIZE = 8
# The network is trained on one size of horse, so sizes around that of its footage are tried.
_SEARCH_ZOOMS = (1.0, 0.7, 1.45)
_SEARCH_AT = (0.3, 0.5, 0.7)
_SURE_ENOUGH = 0.65
_LOCATE_EVERY = 4


class PoseTracker:
    """A pose model, loaded. One tracker may serve several threads."""

    def __init__(self, model: PoseModel) -> None:
        self.settings = model.settings
        self._network = build_network(model.settings, pretrained=False)
        self._network.load_state_dict(load(model.weights))
        self._network.eval().to(best_device(), memory_format=torch.channels_last)

    def track(self, clip: Clip) -> Keypoints:
        """Points on each of the clip's images. Raises `UnusableWalk` where it finds no horse."""
        matrix, size = self._best_view(clip)
        sparse = np.arange(0, len(clip.images), _LOCATE_EVERY)
        rough = self._place(clip, sparse, [matrix] * len(sparse), size)
        framing = frame_horse(rough.confident_points())
        if framing.seen.sum() < 2:
            raise UnusableWalk("The pose model found no side-on horse. If there is one, train it on footage like this.")
        times_s = clip.times_s[clip.kept]
        return self._track_in(clip, follow_horse(framing, times_s[sparse], times_s))

    def _track_in(self, clip: Clip, framing: Framing) -> Keypoints:
        rows = np.arange(len(clip.images))
        matrices = [framing.crop_matrix(row, self.settings.height_px) for row in rows.tolist()]
        points = self._place(clip, rows, matrices, crop_size(self.settings.height_px))
        return Keypoints(points.names, points.frames, points.xy / clip.zoom / clip.stretch, points.likelihood)

    def _best_view(self, clip: Clip) -> tuple[Floats, tuple[int, int]]:
        """The zoom and mirroring of the whole picture under which the network is surest."""
        height, width = clip.images[0].shape[:2]
        rows = (np.array(_SEARCH_AT) * len(clip.images)).astype(int)
        usual = self.settings.height_px * self.settings.picture_heights / min(height, width)
        views = []
        for zoom in usual * np.array(_SEARCH_ZOOMS):
            size = max(round(width * zoom), 32), max(round(height * zoom), 32)
            for facing in (1, -1):
                matrix = np.array([[facing * zoom, 0, size[0] * (facing < 0)], [0, zoom, 0]])
                sureness = self._place(clip, rows, [matrix] * len(rows), size).likelihood.mean()
                views.append((sureness, matrix, size))
            if max(view[0] for view in views) > _SURE_ENOUGH:
                break
        return max(views, key=lambda view: view[0])[1:]

    def _place(self, clip: Clip, rows: np.ndarray, matrices: Sequence[Floats], size: tuple[int, int]) -> Keypoints:
        """Run the network on warped images, and give the points in the images' own pixels."""
        batches = []
        for start in range(0, len(rows), _BATCH_SIZE):
            batch = zip(rows[start : start + _BATCH_SIZE], matrices[start:], strict=False)
            batches.append(self._predict([warp(clip.images[row], matrix, size) for row, matrix in batch]))
        poses = np.concatenate(batches)
        height, width = clip.images[0].shape[:2]
        for pose, matrix in zip(poses, matrices, strict=True):
            pose[:, :2] = move_points(pose[:, :2], np.linalg.inv([*matrix, (0, 0, 1)])[:2])
        # A crop that overhangs the picture is padded, and nothing in the padding is real.
        poses[..., 2] *= ((poses[..., :2] >= 0) & (poses[..., :2] < (width, height))).all(axis=-1)
        if matrices[0][0, 0] < 0:
            poses = poses[:, mirrored_columns(self.settings.names)]
        return Keypoints(self.settings.names, clip.kept[rows], poses[..., :2], poses[..., 2])

    def _predict(self, images: Sequence[Image]) -> Floats:
        with torch.inference_mode():
            outputs = self._network(as_network_input(np.stack(images)).to(best_device()))
            poses = self._network.get_predictions(outputs)[HEAD]["poses"]
        return np.asarray(poses[:, 0].cpu().numpy(), dtype=float)
