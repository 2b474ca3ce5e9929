"""A grid: data sets, the transfers between them, variants of a recipe, and the tables that show them."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from whenwhere.core.errors import InputError
from whenwhere.core.settings import Settings
from whenwhere.training.recipe import Recipe, checked, read_toml


class DataSet(Settings):
    """Paths are relative to the data folder."""

    train: str
    validation: str | None = None
    test: str | None = None
    media: str | None = None
    published: str | None = None
    """The feature file that most papers use."""
    metrics: list[str] = Field(["R1@0.5", "R1@0.7", "R5@0.5", "R5@0.7"], min_length=1)
    recipe: Recipe = Recipe()
    """The last two hold when it is the target."""


class Plot(Settings):
    """The table's first metric against a setting, with a line for each transfer."""

    file: str = Field(pattern=r"^\w[\w-]*\.png$")
    axis: str
    values: list[float]
    """The setting's value in each variant."""


class GridTable(Settings):
    variants: list[str] = Field(min_length=1)
    """Gains are on the first."""
    transfers: list[str] | None = None
    rivals: bool = False
    """Add each `predictions/TRANSFER/NAME.jsonl` of the data folder."""
    plot: Plot | None = None

    @model_validator(mode="after")
    def _a_value_each(self) -> Self:
        if self.plot and len(self.plot.values) != len(self.variants):
            raise ValueError("plot.values must have one value for each variant")
        return self


class Grid(Settings):
    task: Literal["moment", "tube"] = "moment"
    preset: str = "default"
    unpaired: bool = False
    seeds: list[NonNegativeInt] = Field([0, 1, 2], min_length=1)
    sets: dict[str, DataSet]
    transfers: dict[Annotated[str, Field(pattern=r"^\w[\w-]*$")], tuple[str, str]]
    """Each one's source and target."""
    variants: dict[str, Recipe]
    tables: dict[str, GridTable]

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        tables = self.tables.values()
        for kind, used, known in [
            ("set", {name for pair in self.transfers.values() for name in pair}, self.sets.keys()),
            ("variant", {name for table in tables for name in table.variants}, self.variants.keys()),
            ("transfer", {name for table in tables for name in table.transfers or []}, self.transfers.keys()),
        ]:
            if unknown := used - known:
                raise ValueError(f"there is no {kind} {min(unknown)!r}")
        if untested := [target for _, target in self.transfers.values() if not self.sets[target].test]:
            raise ValueError(f"the target {untested[0]!r} has no test rows")
        return self


def read_grid(grid: Path) -> Grid:
    """From a TOML file, or by the name of one that ships."""
    shipped = {Path(file.name).stem: file for file in files(__package__).joinpath("grids").iterdir()}
    if not grid.is_file() and str(grid) not in shipped:
        raise InputError(f"There is no grid {grid}. Name a TOML file, or one of {', '.join(sorted(shipped))}.")
    return checked(Grid, read_toml(grid if grid.is_file() else Path(str(shipped[str(grid)]))), str(grid))
