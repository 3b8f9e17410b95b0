"""Which pretrained encoder a config uses, and which revision of it."""

import contextlib
import importlib.util
import json
import logging
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from forgetting.config.specs import Survey, Weights
from forgetting.core.digests import files_digest
from forgetting.core.errors import UserError
from forgetting.data.encoders.defaults import default_encoder
from forgetting.data.sources.folders import walk

log = logging.getLogger(__name__)
INSTALL = "pip install 'forgetting[encoders]' (in a checkout: pip install '.[encoders]')"
LONGEST_WAIT = 86_400  # seconds
MODULES = "modules.json"
_FOR_PIXELS = ("augment", "crop", "flip", "cutout")


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """Without the notices and bars of the hub and of transformers, which a caller gets back."""
    from huggingface_hub import constants, utils

    # Users set a huge timeout to mean none, and that overflows in the hub's client.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT)
    with contextlib.ExitStack() as undo:
        if not utils.are_progress_bars_disabled():
            undo.callback(utils.enable_progress_bars)
        libraries = [utils.logging]
        if transformers := sys.modules.get("transformers"):
            libraries.append(transformers.logging)
            if transformers.logging.is_progress_bar_enabled():
                undo.callback(transformers.logging.enable_progress_bar)
            transformers.logging.disable_progress_bar()
        utils.disable_progress_bars()
        for library in libraries:
            undo.callback(library.set_verbosity, library.get_verbosity())
            library.set_verbosity_error()
        yield


@quiet()
def _revision(encoder: str) -> str:
    """A model that is in the local cache stays at that revision, and needs no network."""
    if Path(encoder).is_dir():
        return files_digest(Path(encoder), walk(Path(encoder)))
    import huggingface_hub

    try:
        cached = huggingface_hub.try_to_load_from_cache(encoder, "config.json")
        config = (
            cached
            if isinstance(cached, str)
            else huggingface_hub.hf_hub_download(encoder, "config.json")
        )
        if config is not cached:
            log.warning("Downloading the encoder %s, which is needed only once.", encoder)
    except Exception as error:  # a bad name, a private model, or no network
        raise UserError(
            f"The encoder {encoder} is no folder here, and cannot be fetched from Hugging Face "
            f"({type(error).__name__}). Check the name, or download the model and give its folder "
            "as `encoder`. For images, encoder=none trains from scratch."
        ) from error
    return Path(config).parent.name


@quiet()
def _modules_file(spec: Weights) -> Path | None:
    """The cache also remembers that a model has no such file, so the hub is asked only once."""
    if Path(spec.encoder).is_dir():
        return path if (path := Path(spec.encoder, MODULES)).exists() else None
    import huggingface_hub

    found = huggingface_hub.try_to_load_from_cache(spec.encoder, MODULES, revision=spec.revision)
    if found is None:
        # Without a network, the cached files are all that there is. `file_exists` then fails at
        # once, where a download would keep trying.
        with contextlib.suppress(Exception):
            huggingface_hub.file_exists(spec.encoder, MODULES, revision=spec.revision)
            found = huggingface_hub.hf_hub_download(spec.encoder, MODULES, revision=spec.revision)
    return Path(found) if isinstance(found, str) else None


def head_modules(spec: Weights) -> list[tuple[str, str]]:
    """The kind and folder of each sentence-transformers module that follows the pooling.

    There are none unless one is Dense, as Normalize alone changes only a vector's length.
    """
    path = _modules_file(spec)
    try:
        modules = json.loads(path.read_bytes()) if path else []
        found = [(module["type"].rpartition(".")[2], module["path"]) for module in modules]
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"The {MODULES} of {spec.encoder} is damaged: {error!r}") from error
    head = [pair for pair in found if pair[0] not in ("Transformer", "CLIPModel", "Pooling")]
    return head if any(kind == "Dense" for kind, _ in head) else []


@quiet()
def download(spec: Weights) -> None:
    """Fetch what loading the model will ask for, here where there is a network."""
    if not Path(spec.encoder).is_dir():
        import huggingface_hub

        def fetch(*patterns: str, ignore: str | None = None) -> Path:
            options: dict = {"revision": spec.revision, "ignore_patterns": ignore}
            return Path(
                huggingface_hub.snapshot_download(
                    spec.encoder, allow_patterns=list(patterns), **options
                )
            )

        try:
            exports = "[!0-9]*/*"  # such folders are for other libraries
            folder = fetch("*.json", "*.txt", "*.model", "model*.safetensors", ignore=exports)
            if not any(folder.glob("*.safetensors")):
                fetch("pytorch_model*.bin", ignore=exports)
            for dense in (path for kind, path in head_modules(spec) if kind == "Dense"):
                fetch(f"{dense}/config.json", f"{dense}/model.safetensors")
                if not (folder / dense / "model.safetensors").exists():
                    fetch(f"{dense}/pytorch_model.bin")
        except Exception as error:  # the network and the disk each fail in their own way
            raise UserError(f"Cannot download the encoder {spec.encoder}: {error}") from error


def choose(encoder: str | None, survey: Survey, training: dict[str, Any]) -> Weights | None:
    kind = survey.kind
    installed = all(map(importlib.util.find_spec, ("transformers", "soundfile")))
    if encoder is None:
        wants_pixels = training.get("model", "auto") != "auto" or any(
            map(training.get, _FOR_PIXELS)
        )
        if kind == "vector" or (kind == "image" and (wants_pixels or not survey.photos)):
            return None
        if kind == "image" and not installed:
            print(
                "Training on these photos from scratch. A pretrained encoder does far better: "
                f"{INSTALL}",
                file=sys.stderr,
            )
            return None
        encoder = default_encoder(survey)
    if encoder.lower() == "none":
        if kind in ("text", "audio"):
            raise UserError(
                f"Bad config: {kind} needs an encoder; leave `encoder` unset for the default."
            )
        return None
    if kind == "vector":
        raise UserError("Bad config: numeric features need no encoder; leave `encoder` unset.")
    if not installed:
        raise UserError(f"Encoding {kind} needs an extra: {INSTALL}")
    encoder = str(Path(encoder).expanduser())
    return Weights(encoder, _revision(encoder))
