"""The baselines, each a whole process: `peer.py find VIDEO SENTENCE`, `index VIDEO` or `boxes VIDEO SENTENCE`.

The first two follow Lighthouse's recipe: FFmpeg decodes every frame and pipes one every two seconds at 224 px, and
CLIP ViT-B/32 runs in PyTorch float32 in batches of 60. Its moment network is left out, in the baseline's favour.
The third is OWL-ViT in float32 at 768 px on three frames a second.
"""

import subprocess
import sys
import time

import numpy as np
import torch
import transformers
from imageio_ffmpeg import get_ffmpeg_exe

from whenwhere.encoders.checkpoints import load_checkpoint
from whenwhere.encoders.hub import model_files
from whenwhere.encoders.names import HUB_NAMES


def frames(video, rate, scaling, side):
    command = [get_ffmpeg_exe(), "-v", "error", "-i", video, "-vf", f"fps={rate},{scaling}"]
    piped = subprocess.run([*command, "-f", "rawvideo", "-pix_fmt", "rgb24", "-"], capture_output=True, check=True)
    return torch.tensor(np.frombuffer(piped.stdout, np.uint8).reshape(-1, side, side, 3))


def main(verb, video, sentence=""):
    boxes = verb == "boxes"
    folder = model_files("google/owlvit-base-patch32" if boxes else HUB_NAMES["clip-b32"])
    model, mean, deviation = load_checkpoint(folder, ("owlvit",) if boxes else ("clip",))
    tokens = transformers.CLIPTokenizer.from_pretrained(folder)([sentence], return_tensors="pt")

    def normalised(batch):
        return ((batch / 255 - torch.tensor(mean)) / torch.tensor(deviation)).permute(0, 3, 1, 2)

    began = time.perf_counter()
    if boxes:
        for batch in frames(video, 3, "scale=768:768", 768).split(1):
            found = model(pixel_values=normalised(batch), **tokens)
            answer = found.pred_boxes[0, found.logits.argmax()].tolist()
    else:
        batches = frames(video, 0.5, "scale=-2:224,crop=224:224", 224).split(60)
        vectors = torch.cat([model.get_image_features(normalised(batch)).pooler_output for batch in batches])
        text = model.get_text_features(**tokens).pooler_output
        answer = 2 * torch.cosine_similarity(vectors, text).argmax().item()
    print(answer, time.perf_counter() - began)


if __name__ == "__main__":
    with torch.inference_mode():
        main(*sys.argv[1:])
