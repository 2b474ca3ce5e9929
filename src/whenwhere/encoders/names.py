"""Encoder names, and the one rule that picks an encoder."""

from pathlib import Path

from whenwhere.core.errors import InputError

DEFAULT_ENCODER = "clip-b32"
HUB_NAMES = {
    "clip-b32": "timm/vit_base_patch32_clip_224.openai",
    "siglip2-b16": "google/siglip2-base-patch16-224",
}
DEFAULT_TRANSCRIBER = "whisper-base"
TRANSCRIBERS = {f"whisper-{size}": f"openai/whisper-{size}" for size in ("tiny", "base", "small")}
SENTENCE_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISIONS = {
    "timm/vit_base_patch32_clip_224.openai": "a6f597a30f7b82c51704746581f9a4e41421e878",
    "google/siglip2-base-patch16-224": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "google/owlvit-base-patch32": "cbc355fb364588351c5d51c7f74465e8e7ec6f72",
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
    SENTENCE_ENCODER: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
"""The commits of the default models. Stored features name a model and not a commit, so its weights must not change."""
_SHORT_NAMES = {hub: short for short, hub in HUB_NAMES.items()} | {"openai/clip-vit-base-patch32": "clip-b32"}


def canonical(name: str) -> str:
    """One spelling for each encoder: its short name, its hub name, or the full path of its folder."""
    if name.lower() in HUB_NAMES:
        return name.lower()
    folder = Path(name).expanduser()
    return str(folder.resolve()) if any(folder.glob("*config.json")) else _SHORT_NAMES.get(name, name)


def choose_encoder(claims: dict[str, str | None]) -> str:
    """The one encoder that `claims` name, or the default. Each maps a source, such as "the model", to a name."""
    named = {who: canonical(name) for who, name in claims.items() if name}
    if len(set(named.values())) > 1:
        listed = "; ".join(f"{who} has {name}" for who, name in named.items())
        raise InputError(f"The encoders differ: {listed}. Features of different encoders cannot be compared.")
    return next(iter(named.values()), DEFAULT_ENCODER)
