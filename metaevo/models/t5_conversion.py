"""Convert a T5 model's safetensors to an int8 CTranslate2 model. CTranslate2's own converter would need torch."""

import json
import logging
import os
import shutil
from pathlib import Path
from typing import Any

from filelock import FileLock

from metaevo.core.digests import digest
from metaevo.core.errors import Halt, display_path
from metaevo.models.downloads import download

log = logging.getLogger(__name__)
FORMAT = 1
"""Raise this when a change here can change a reply."""


def converted(model: str) -> Path:
    """Return the folder of the converted model and its tokenizer. It is converted once for each user."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "metaevo"
    folder = cache / f"{Path(model).name}-{fingerprint(model)}"
    if folder.is_dir():
        return folder
    source = download(model, ["config.json", "tokenizer.json", "model.safetensors"])
    draft = Path(f"{folder}.draft")
    try:
        with FileLock(f"{folder}.lock"):
            if not folder.is_dir():
                log.info("Preparing %s for the CPU (once)", model)
                shutil.rmtree(draft, ignore_errors=True)
                draft.mkdir()
                _spec(source).save(str(draft))
                shutil.copyfile(source / "tokenizer.json", draft / "tokenizer.json")
                draft.rename(folder)
    except (OSError, KeyError, ValueError) as error:
        raise Halt(
            f"{model} could not be converted into {display_path(cache)} ({type(error).__name__}: {error}). "
            "It must be a T5 model with config.json, tokenizer.json and model.safetensors. "
            "XDG_CACHE_HOME sets another folder."
        ) from None
    return folder


def fingerprint(model: str) -> str:
    """Return a hash that changes with the model's name and, for a folder, when its weights are replaced."""
    weights = Path(model) / "model.safetensors"
    if not weights.is_file():
        return digest(FORMAT, model, False)
    stat = weights.stat()
    return digest(FORMAT, model, (stat.st_size, stat.st_mtime_ns))


def _spec(source: Path) -> Any:
    from ctranslate2.specs import Activation, TransformerSpec
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer

    config = json.loads((source / "config.json").read_bytes())
    weights = load_file(source / "model.safetensors")
    gated = {"gated-gelu": True, "relu": False}[config.get("feed_forward_proj", "relu")]
    spec = TransformerSpec.from_config(
        (config["num_layers"], config.get("num_decoder_layers") or config["num_layers"]),
        config["num_heads"],
        activation=Activation.GELUTanh if gated else Activation.RELU,
        ffn_glu=gated,
        relative_attention_bias=True,
        rms_norm=True,
    )
    spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = weights["shared.weight"]
    for side in ("encoder", "decoder"):
        _fill_stack(getattr(spec, side), side, weights, config.get("relative_attention_max_distance", 128))
    spec.decoder.projection.weight = weights.get("lm_head.weight", weights["shared.weight"])
    if config.get("tie_word_embeddings", True):
        spec.decoder.scale_outputs = config["d_model"] ** -0.5
    tokenizer = Tokenizer.from_file(str(source / "tokenizer.json"))
    tokens = [tokenizer.id_to_token(number) or f"<unused_{number}>" for number in range(config["vocab_size"])]
    spec.register_source_vocabulary(tokens)
    spec.register_target_vocabulary(tokens)
    spec.config.bos_token = spec.config.decoder_start_token = "<pad>"
    spec.validate()
    spec.optimize(quantization="int8")
    return spec


def _fill_stack(stack: Any, side: str, weights: dict[str, Any], max_distance: int) -> None:
    import numpy as np

    def concatenated(prefix: str, *names: str) -> Any:
        return np.concatenate([weights[f"{prefix}.{name}.weight"] for name in names])

    def fill_attention(attention: Any, layer: str, kind: str, groups: list[str]) -> None:
        attention.queries_scale = 1.0
        attention.layer_norm.gamma = concatenated(layer, "layer_norm")
        for linear, group in zip(attention.linear, groups, strict=True):
            linear.weight = concatenated(f"{layer}.{kind}", *group)

    stack.scale_embeddings = False
    stack.layer_norm.gamma = concatenated(side, "final_layer_norm")
    positions = concatenated(f"{side}.block.0.layer.0.SelfAttention", "relative_attention_bias")  # shared by all blocks
    for number, block in enumerate(stack.layer):
        prefix = f"{side}.block.{number}.layer"
        fill_attention(block.self_attention, f"{prefix}.0", "SelfAttention", ["qkv", "o"])
        block.self_attention.relative_attention_bias = positions
        block.self_attention.relative_attention_max_distance = np.int32(max_distance)
        if side == "decoder":
            fill_attention(block.attention, f"{prefix}.1", "EncDecAttention", ["q", "kv", "o"])
        last = f"{prefix}.{2 if side == 'decoder' else 1}"
        block.ffn.layer_norm.gamma = concatenated(last, "layer_norm")
        gated = hasattr(block.ffn, "linear_0_noact")
        names = {"linear_0": "wi_0", "linear_0_noact": "wi_1"} if gated else {"linear_0": "wi"}
        for ours, theirs in (names | {"linear_1": "wo"}).items():
            getattr(block.ffn, ours).weight = concatenated(f"{last}.DenseReluDense", theirs)
