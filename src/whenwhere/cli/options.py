"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

Top = Annotated[int | None, Parameter(help="How many moments to give. With --boxes the default is one.")]
Boxes = Annotated[bool, Parameter(help="Also give the subject's box on every frame.")]
Thorough = Annotated[bool, Parameter(help="Decode every frame of long videos, and not first their keyframes.")]
Fast = Annotated[bool, Parameter(help="Leave out the second stage: quicker, and less accurate.")]
Every = Annotated[bool, Parameter(help="Give every occurrence, and nothing else.")]
Threshold = Annotated[float, Parameter(help="The score from which a moment is a match.")]
Detector = Annotated[str | None, Parameter(help="owlvit-b32 (the default), owlv2-b16, or an OWL hub name or folder.")]
Said = Annotated[bool, Parameter(help="Look for the sentence in what is said, and not in the picture.")]
SpeechModel = Annotated[
    str | None, Parameter(help="whisper-base (the default), whisper-tiny, whisper-small, or a hub name or folder.")
]
Language = Annotated[str | None, Parameter(help="The speech's language, such as de. By default it is detected.")]
Start = Annotated[str | None, Parameter(help="When the recording began, such as '2025-06-01 21:30'.")]
After = Annotated[str | None, Parameter(help="Only from this date and time on, or each day from a time such as 22:00.")]
Before = Annotated[str | None, Parameter(help="Only until this date and time, or each day until a time such as 06:00.")]
Checkpoint = Annotated[Path | None, Parameter(help="MDETR's or STCAT's weights, for the tube preset `paper`.")]
Model = Annotated[Path | None, Parameter(help="A folder that `train` or `adapt` wrote.")]
Encoder = Annotated[
    str | None, Parameter(help="clip-b32 (the default), siglip2-b16, or a CLIP or SigLIP hub name or folder.")
]
Media = Annotated[Path | None, Parameter(help="The folder or HDF5 file of videos or features, if not beside the rows.")]
Library = Annotated[Path, Parameter(help="The library's folder.")]
Features = Annotated[Path | None, Parameter(help="A library whose features to use in place of reading the videos.")]
Folder = Annotated[Path | None, Parameter(help="Only this sub-folder.")]
Region = Annotated[
    tuple[float, float, float, float] | None,
    Parameter(help="Only this part of the frame: left, top, right and bottom, as fractions."),
]
SAVE = Parameter(
    help="Export to .mp4 (the best moment), .jpg, .csv, .vtt, .txt, .otio, .edl, .xml, or a folder of clips."
)
Save = Annotated[Path | None, SAVE]
Pad = Annotated[float, Parameter(help="Seconds to add at each end of clips and timeline events.")]
Follow = Annotated[bool, Parameter(help="Crop clips to follow the subject.")]
Json = Annotated[bool, Parameter(help="Print one JSON object.")]
Overwrite = Annotated[bool, Parameter(help="Replace what is already at the output path.")]
Out = Annotated[Path, Parameter(help="The folder for the model.")]
Task = Annotated[
    Literal["moment", "tube"] | None, Parameter(help="What to learn. By default tube if the labels have boxes.")
]
Preset = Annotated[str | None, Parameter(help="default (a correction to the pretrained model), paper or paper-small.")]
Seed = Annotated[int | None, Parameter(help="The same seed gives the same model. By default, 0.")]
Epochs = Annotated[int | None, Parameter(help="Passes over the rows. By default, the preset's.")]
Validation = Annotated[
    Path | None, Parameter(help="Labelled source rows for early stopping. By default, a tenth of the videos.")
]
Glove = Annotated[Path | None, Parameter(help="A GloVe text file, for the moment preset `paper` or `paper-small`.")]
Plugin = Annotated[Path | None, Parameter(help="A Python file that defines techniques of your own. It is run.")]
Recipe = Annotated[Path | None, Parameter(help="A TOML file of settings to lay over the preset.")]


def without_json(arguments: dict[str, Any]) -> dict[str, Any]:
    """A command's arguments as its verb's, which has the same names."""
    return {name: value for name, value in arguments.items() if name != "json"}
