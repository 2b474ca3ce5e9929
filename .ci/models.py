"""Download the default models, and with `convert` also convert them, so that no test has to."""

import sys

from whenwhere.encoders.detector import DEFAULT_DETECTOR, DETECTORS, load_detector
from whenwhere.encoders.dual import load_encoder
from whenwhere.encoders.hub import model_files
from whenwhere.encoders.names import HUB_NAMES, TRANSCRIBERS
from whenwhere.encoders.whisper import load_transcriber

for source in [*HUB_NAMES.values(), DETECTORS[DEFAULT_DETECTOR], TRANSCRIBERS["whisper-tiny"]]:
    model_files(source)
if sys.argv[1] == "convert":
    for encoder in [*map(load_encoder, HUB_NAMES), load_detector(None), load_transcriber("whisper-tiny")]:
        encoder.convert()
