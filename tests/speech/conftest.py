from pathlib import Path

import pytest
from clips import ffmpeg


@pytest.fixture(scope="session")
def talk(film, tmp_path_factory):
    """`film`, with a tune until 5 s, and then three sentences that Flite's voice `rms` spoke.

    "Welcome to the harbour." is at 5.15-6.39 s, "The ferry to the island leaves at noon." at 6.48-8.65 s,
    and "Please keep your dog on a lead." at 8.71-10.8 s.
    """
    tune = "-f lavfi -i aevalsrc=sin(2*PI*220*pow(1.26\\,mod(floor(3*t)\\,5))*t)*exp(-4*mod(3*t\\,1))/3:d=5:s=48000"
    speech, file = Path(__file__).parents[1] / "stored/speech.opus", tmp_path_factory.mktemp("talk") / "talk.mkv"
    ffmpeg("-i", film, tune, "-i", speech, "-filter_complex [1][2]concat=v=0:a=1 -c:v copy -c:a flac", file)
    return file
