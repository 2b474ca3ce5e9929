"""Download and convert the default models, so that no test has to."""

from concurrent.futures import ThreadPoolExecutor

from whenwhere.encoders.detector import load_detector
from whenwhere.encoders.dual import load_encoder
from whenwhere.encoders.hub import model_files
from whenwhere.encoders.names import HUB_NAMES
from whenwhere.encoders.whisper import load_transcriber

models = [*map(load_encoder, HUB_NAMES), load_detector(None), load_transcriber("whisper-tiny")]
with ThreadPoolExecutor(1) as downloads:
    for model, _ in zip(models, downloads.map(model_files, [model.hub_name for model in models]), strict=True):
        model.convert()
