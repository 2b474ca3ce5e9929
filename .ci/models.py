"""Download and convert the default models, so that no test has to."""

from whenwhere.encoders.detector import load_detector
from whenwhere.encoders.dual import load_encoder
from whenwhere.encoders.hub import model_files
from whenwhere.encoders.names import HUB_NAMES
from whenwhere.encoders.whisper import load_transcriber

for model in [*map(load_encoder, HUB_NAMES), load_detector(None), load_transcriber("whisper-tiny")]:
    model_files(model.hub_name)  # Into the Hugging Face cache, where tests also find the original weights.
    model.convert()
