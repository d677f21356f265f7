"""The detector and the segmenter as torch modules. Only their first use on a machine imports this.

DETR: Carion et al. (2020), End-to-end object detection with transformers.
SAM: Kirillov et al. (2023), Segment anything.
"""

from pathlib import Path
from typing import Any

import torch
import transformers
from timm.layers import resample_abs_pos_embed_nhwc

_SAM_PATCH_PX = 16


def _load(architecture: Any, folder: Path) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return architecture.from_pretrained(folder, local_files_only=True, attn_implementation="eager")


class Detector(torch.nn.Module):
    """For each of DETR's queries: the chance that it is a horse, and its centre and size as shares of the image."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.detr = _load(transformers.DetrForObjectDetection, folder)
        self.horse = self.detr.config.label2id["horse"]

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        found = self.detr(pixel_values=images)
        return found.logits.softmax(-1)[..., self.horse], found.pred_boxes


class Segmenter(torch.nn.Module):
    """For each of several prompts, the logits of the horse that fills a square image up to its margin.

    SAM was trained on 1024 pixels a side. One large, whole object needs far fewer, at a twentieth of the cost.
    """

    def __init__(self, folder: Path, side_px: int, margin: float) -> None:
        super().__init__()
        sam = _load(transformers.SamModel, folder)
        grid = side_px // _SAM_PATCH_PX
        self.encoder, self.decoder = sam.vision_encoder, sam.mask_decoder
        self.encoder.pos_embed = torch.nn.Parameter(resample_abs_pos_embed_nhwc(self.encoder.pos_embed, [grid, grid]))
        self.encoder.patch_embed.image_size = (side_px, side_px)
        # The decoder is told that the image is the middle of a full-sized one. Given a box that fills
        # its whole field, it often answers with the background.
        first = (sam.prompt_encoder.image_embedding_size[0] - grid) // 2
        middle = slice(first, first + grid)
        points = _prompts(margin)[None] * side_px + first * _SAM_PATCH_PX
        box = torch.tensor([margin, margin, 1 - margin, 1 - margin]) * side_px + first * _SAM_PATCH_PX
        labels = torch.tensor([1, 1, 0, 0]).expand(points.shape[:3])
        with torch.no_grad():
            sparse, dense = sam.prompt_encoder(points, labels, box.expand(*points.shape[:2], -1), None)
            self.register_buffer("places", sam.get_image_wide_positional_embeddings()[..., middle, middle].clone())
            self.register_buffer("sparse", sparse.clone())
            self.register_buffer("dense", dense[..., middle, middle].clone())

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        places, sparse = (part.expand(images.shape[0], -1, -1, -1) for part in (self.places, self.sparse))
        return self.decoder(self.encoder(images).last_hidden_state, places, sparse, self.dense, False)[0][:, :, 0]


def _prompts(margin: float) -> torch.Tensor:
    """Several guesses, each of two points on the barrel and two beside the box, as shares of the image."""
    near, far = margin / 3, 1 - margin / 3
    barrel = [(0.42, 0.58, 0.45), (0.44, 0.56, 0.33), (0.36, 0.52, 0.41), (0.48, 0.64, 0.41), (0.4, 0.6, 0.38)]
    above_and_below, corners = [(0.5, near), (0.5, far)], [(near, far), (far, far)]
    on = torch.tensor([[(first, y), (second, y)] for first, second, y in barrel]) * (1 - 2 * margin) + margin
    off = torch.tensor([above_and_below, corners, above_and_below, above_and_below, corners])
    return torch.cat([on, off], dim=1)
