"""Download and convert the default models, so that no test has to."""

import whenwhere
from whenwhere.encoders.detector import DEFAULT_DETECTOR, DETECTORS
from whenwhere.encoders.hub import model_files
from whenwhere.encoders.names import HUB_NAMES, TRANSCRIBERS

for name in [*HUB_NAMES, DEFAULT_DETECTOR, "whisper-tiny"]:
    # Into the Hugging Face cache, where tests also find the original weights.
    model_files((HUB_NAMES | DETECTORS | TRANSCRIBERS)[name])
    whenwhere.fetch(name)
