"""Recipes: settings in TOML. A preset is a recipe that ships with the package, and a user's is laid over it."""

import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from whenwhere.core.errors import InputError
from whenwhere.core.settings import Settings
from whenwhere.datasets.text import read_text


class Recipe(Settings):
    network: dict[str, Any] = {}
    training: dict[str, Any] = {}
    adapting: dict[str, Any] = {}
    """Training settings that hold for `adapt` alone."""
    techniques: dict[str, dict[str, Any]] | None = None
    """Each technique's options. A recipe that lists any replaces the list beneath it."""

    def over(self, base: Recipe) -> Recipe:
        beneath = base.techniques or {}
        listed = beneath if self.techniques is None else self.techniques
        return Recipe(
            network=base.network | self.network,
            training=base.training | self.training,
            adapting={key: value for key, value in base.adapting.items() if key not in self.training} | self.adapting,
            techniques={name: beneath.get(name, {}) | options for name, options in listed.items()},
        )


def preset_recipe(task: str, preset: str) -> Recipe:
    presets = {file.name: file for file in files(__package__).joinpath("presets").iterdir()}
    if f"{task}-{preset}.toml" not in presets:
        raise InputError(
            f"There is no preset {preset!r} for the task {task!r}. "
            "Use default, paper or paper-small, for moment or tube."
        )
    return Recipe(**tomllib.loads(presets[f"{task}-{preset}.toml"].read_text("utf-8")))


def read_recipe(recipe: Path | dict[str, Any]) -> Recipe:
    return (
        checked(Recipe, recipe, "recipe")
        if isinstance(recipe, dict)
        else checked(Recipe, read_toml(recipe), str(recipe))
    )


def read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(file))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{file} is not valid TOML: {error}. Correct it.") from None


def checked[Checked: BaseModel](kind: type[Checked], fields: dict[str, Any], section: str) -> Checked:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        known = f"no such setting. There are: {', '.join(kind.model_fields)}"
        problem = known if first["type"] == "extra_forbidden" else first["msg"]
        raise InputError(f"In {'.'.join([section, *map(str, first['loc'])])}: {problem}.") from None
