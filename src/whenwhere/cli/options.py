"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

Top = Annotated[int, Parameter(help="How many moments to give.")]
Model = Annotated[Path | None, Parameter(help="A folder that `train` or `adapt` wrote.")]
Encoder = Annotated[
    str | None, Parameter(help="clip-b32 (the default), siglip2-b16, or a CLIP or SigLIP hub name or folder.")
]
Media = Annotated[Path | None, Parameter(help="The folder or HDF5 file of videos or features, if not beside the rows.")]
Json = Annotated[bool, Parameter(help="Print one JSON object.")]
Overwrite = Annotated[bool, Parameter(help="Replace what is already at the output path.")]
Out = Annotated[Path, Parameter(help="The folder for the model.")]
Task = Annotated[Literal["moment", "tube"] | None, Parameter(help="What to learn. By default, moment.")]
Preset = Annotated[str | None, Parameter(help="default (a correction to the pretrained model) or paper.")]
Seed = Annotated[int | None, Parameter(help="The same seed gives the same model. By default, 0.")]
Epochs = Annotated[int | None, Parameter(help="Passes over the rows. By default, the preset's.")]
Validation = Annotated[
    Path | None, Parameter(help="Labelled source rows for early stopping. By default, a tenth of the videos.")
]
Glove = Annotated[Path | None, Parameter(help="A GloVe text file, for the moment preset `paper`.")]
Recipe = Annotated[Path | None, Parameter(help="A TOML file of settings to lay over the preset.")]
