"""Four sentences on one clip with preset `paper`, beside a plain float32 pass for each sentence.

The network has the paper's sizes, with ResNet-101, and random weights, which cost the same as trained ones.
`python -m benchmarks.speed.stcat_speed [FRAMES]`
"""

import sys
import time

import numpy as np
import torch
import transformers

from benchmarks.speed.camera_footage import footage
from benchmarks.speed.timing import row
from whenwhere.encoders.hub import model_files
from whenwhere.models.tube.pixels import PixelModel, PixelNetwork, Pretrained, as_pixels
from whenwhere.models.tube.sampling import even_frames, fitted
from whenwhere.models.tube.settings import TubeSettings
from whenwhere.training.recipe import preset_recipe
from whenwhere.video.reader import open_video

SENTENCES = ["a cup stands on a saucer", "the brick wall", "a spoon lies beside the cup", "who holds the cup?"]


def paper_model():
    text = model_files("FacebookAI/roberta-base", weights=False)
    files = [(text / name).read_text("utf-8") for name in ("config.json", "tokenizer.json")]
    backbone = transformers.ResNetConfig(depths=[3, 4, 23, 3]).to_json_string()
    network = PixelNetwork(TubeSettings(**preset_recipe("tube", "paper").network), Pretrained(backbone, *files))
    for name, parameter in network.backbone.named_parameters():
        if name.endswith("layer.2.normalization.weight"):
            torch.nn.init.constant_(parameter, 0.1)  # Keeps the maps of a random network at a real one's scale.
    torch.nn.init.normal_(network.stcat.bbox_embed.layers[-1].weight, std=0.01)
    return PixelModel(network, network.settings)


@torch.inference_mode()
def plain_pass(model, pictures, sentence):
    network, pixels = model.network, as_pixels(pictures).contiguous().to(model.network.input_proj.weight.device)
    mean, deviation = pixels.new_tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    return model.ground(network.input_proj(network.backbone((pixels - mean) / deviation).last_hidden_state), sentence)


def main(frames=16):
    torch.manual_seed(0)
    model, video = paper_model(), open_video(footage(30))
    times = even_frames(video, None, int(frames))[0]
    pictures = [frame.pixels for frame in video.frames(times, fitted(video.size, 448, 448))]
    plain_pass(model, pictures[:2], SENTENCES[0])
    began = time.perf_counter()
    plain = [plain_pass(model, pictures, sentence) for sentence in SENTENCES]
    between = time.perf_counter()
    maps = model.encode_video(pictures)
    shared = [model.ground(maps, sentence) for sentence in SENTENCES]
    ours, baseline = time.perf_counter() - between, between - began
    apart = max(np.abs(a[0] - b[0]).max() for a, b in zip(plain, shared, strict=True))
    same = [a[1] for a in plain] == [b[1] for b in shared]
    row(f"STCAT, {frames} frames", ours, baseline, baseline / ours, f"boxes differ by {apart:.0e}; same spans: {same}")


if __name__ == "__main__":
    main(*sys.argv[1:])
