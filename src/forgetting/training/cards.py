"""Which NVIDIA cards this build of torch can use, and what to install for the others."""

import os
import re
import shutil
import subprocess
import warnings

import torch

WHERE = "(see pytorch.org/get-started)"
FOR_OLD_CARDS = "the CUDA 12.6 build of torch 2.14, the last version that has one"


def _has_kernels(capability: tuple[int, int], built_for: list[str]) -> bool:
    """Binary code (sm) runs on later cards of its generation, and PTX (compute) on all later."""
    for kind, major, minor in re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(built_for)):
        if (int(major), int(minor)) <= capability and (kind != "sm" or int(major) == capability[0]):
            return True
    return False


def usable() -> list[int]:
    with warnings.catch_warnings(action="ignore"):  # `why_unusable` says it once, and plainly
        cards = range(torch.cuda.device_count() if torch.cuda.is_available() else 0)
        return [
            card
            for card in cards
            if torch.version.hip
            or _has_kernels(torch.cuda.get_device_capability(card), torch.cuda.get_arch_list())
        ]


def _seen_by_the_driver() -> str:
    """The first card and its driver's version, whether or not torch can use them."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not shutil.which("nvidia-smi"):
        return ""
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    done = subprocess.run(query, capture_output=True, text=True)
    return "" if done.returncode else done.stdout.partition("\n")[0].replace(", ", ", with driver ")


def why_unusable() -> str:
    """For when no card is `usable`. Empty if there is none at all."""
    build = f"torch {torch.__version__}"
    if torch.cuda.is_available():
        major, minor = torch.cuda.get_device_capability(0)
        wanted = FOR_OLD_CARDS if (major, minor) < (7, 5) else "torch's build for the newest CUDA"
        return (
            f"{build} has no code for the {torch.cuda.get_device_name(0)} (sm_{major}{minor}). "
            f"Install {wanted} {WHERE}."
        )
    if not (card := _seen_by_the_driver()):
        return ""
    if not torch.version.cuda:
        return f"{build} has no CUDA, so it cannot use the {card}. Install a CUDA build {WHERE}."
    return (
        f"{build} needs a driver for CUDA {torch.version.cuda}, and cannot start the {card}. "
        f"Update the driver (CUDA 13 needs 580), or install {FOR_OLD_CARDS} {WHERE}."
    )
