"""Download the default models, and with `convert` also convert them, so that no test has to."""

import sys

import numpy as np

from whenwhere.encoders.detector import DEFAULT_DETECTOR, DETECTORS, load_detector
from whenwhere.encoders.dual import load_encoder
from whenwhere.encoders.hub import model_files
from whenwhere.encoders.names import HUB_NAMES, TRANSCRIBERS

for source in [*HUB_NAMES.values(), DETECTORS[DEFAULT_DETECTOR], TRANSCRIBERS["whisper-tiny"]]:
    model_files(source)
if sys.argv[1] == "convert":
    for encoder in [*map(load_encoder, HUB_NAMES), load_detector(None)]:
        encoder.encode_text("a cat")
        list(encoder.encode_images([np.zeros((*encoder.size, 3), np.uint8)]))
