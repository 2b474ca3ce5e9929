"""Encoder names, and the one rule that picks an encoder."""

from pathlib import Path

from whenwhere.core.errors import InputError

DEFAULT_ENCODER = "clip-b32"
HUB_NAMES = {
    "clip-b32": "timm/vit_base_patch32_clip_224.openai",
    "siglip2-b16": "google/siglip2-base-patch16-224",
}
_SHORT_NAMES = {hub: short for short, hub in HUB_NAMES.items()} | {"openai/clip-vit-base-patch32": "clip-b32"}


def canonical(name: str) -> str:
    """One spelling for each encoder: its short name, its hub name, or the full path of its folder."""
    if name.lower() in HUB_NAMES:
        return name.lower()
    folder = Path(name).expanduser()
    return str(folder.resolve()) if any(folder.glob("*config.json")) else _SHORT_NAMES.get(name, name)


def choose_encoder(claims: dict[str, str | None]) -> str:
    """The encoder on which `claims` (who says so: which encoder, if any) agree, or else the default."""
    named = {who: canonical(name) for who, name in claims.items() if name}
    if len(set(named.values())) > 1:
        listed = "; ".join(f"{who} has {name}" for who, name in named.items())
        raise InputError(f"The encoders differ: {listed}. Features of different encoders cannot be compared.")
    return next(iter(named.values()), DEFAULT_ENCODER)
