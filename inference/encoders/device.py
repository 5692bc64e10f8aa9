"""Where and in what precision the encoder runs."""

import os

import torch

# On a CPU, bf16 keeps a kernel and its buffers for each of the last 1,024 shapes that it met. Sentences
# come in every length, so that grows to gigabytes and saves no time.
for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(cache, "32")


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_fast_bf16(device: torch.device) -> bool:
    """Emulated bf16 is far slower than fp32, so only hardware support counts."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def describe(device: torch.device) -> str:
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU"
    return f"{name}, {'bf16' if has_fast_bf16(device) else 'fp32'}"
