"""Records the Triton kernels that torch.compile makes for a training step of five real models.

It needs a GPU and transformers. `models.py` then times them. The weights are random, and no size
that a user chooses is a multiple of 16.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

MODELS = ["gpt2", "bert", "llama", "t5", "resnet"]
BATCH, LENGTH, SIDE = 7, 509, 219


def make(name, device):
    """A model with two layers, or one block in each stage, and its inputs."""
    import torch
    import transformers as tf

    def tokens(length):
        return torch.randint(30000, (BATCH, length), device=device)

    inputs = {"input_ids": tokens(LENGTH), "labels": tokens(LENGTH)}
    if name == "gpt2":
        model = tf.GPT2LMHeadModel(tf.GPT2Config(n_layer=2, use_cache=False))
    elif name == "bert":
        model = tf.BertForMaskedLM(tf.BertConfig(num_hidden_layers=2))
    elif name == "llama":
        sizes = {"hidden_size": 2048, "intermediate_size": 5632, "num_key_value_heads": 4}
        model = tf.LlamaForCausalLM(tf.LlamaConfig(num_hidden_layers=2, use_cache=False, **sizes))
    elif name == "t5":
        config = tf.T5Config(num_layers=1, decoder_start_token_id=0, use_cache=False)
        model = tf.T5ForConditionalGeneration(config)
        inputs["labels"] = tokens(251)
    else:
        model = tf.ResNetForImageClassification(tf.ResNetConfig(depths=[1] * 4, num_labels=1000))
        images = torch.randn(31, 3, SIDE, SIDE, device=device, dtype=torch.bfloat16)
        inputs = {"pixel_values": images, "labels": torch.randint(1000, (31,), device=device)}
    return model.to(device, torch.bfloat16).train(), inputs


def describe(argument, storages):
    import torch

    if not isinstance(argument, torch.Tensor):
        return argument
    storage = argument.untyped_storage()
    limits = None
    if not argument.is_floating_point() and argument.numel():
        limits = int(argument.min()), int(argument.max())
    return {
        "storage": storages.setdefault(storage.data_ptr(), len(storages)),
        "bytes": storage.nbytes(),
        "dtype": str(argument.dtype).removeprefix("torch."),
        "view": [argument.shape, argument.stride(), argument.storage_offset()],
        "limits": limits,
    }


def record(name, shapes, folder):
    import torch
    from torch._inductor.runtime.triton_heuristics import CachingAutotuner

    # Inductor would decide this by timing, which other processes disturb.
    torch._inductor.config.force_shape_pad = True
    stock, launches = CachingAutotuner.run, {}

    def run(tuner, *args, **kwargs):
        # Before the launch, an output holds no indices that mean anything, and none is read.
        storages = {}
        arguments = [describe(each, storages) for each in args]
        views = [each["view"] if isinstance(each, dict) else each for each in arguments]
        source = Path(tuner.filename).read_text()
        launch = {"name": tuner.fn.__name__, "source": source, "arguments": arguments, "count": 0}
        launches.setdefault((source, repr(views)), launch)["count"] += 1
        return stock(tuner, *args, **kwargs)

    CachingAutotuner.run = run
    model, inputs = make(name, "cuda")
    if shapes == "dynamic":
        for tensor in inputs.values():
            sizes = [0, 2, 3] if tensor.dim() == 4 else range(tensor.dim())
            torch._dynamo.maybe_mark_dynamic(tensor, list(sizes))
    torch.compile(model)(**inputs).loss.backward()
    torch.cuda.synchronize()
    (folder / f"{name}-{shapes}.json").write_text(json.dumps(list(launches.values())))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        record(*options.child, options.folder)
        return
    options.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as cache:
        settings = {"TORCHINDUCTOR_CACHE_DIR": cache, "TORCHINDUCTOR_COMPILE_THREADS": "1"}
        children = [
            subprocess.Popen(
                [sys.executable, __file__, options.folder, "--child", name, shapes],
                env={**os.environ, **settings},
            )
            for name in MODELS
            for shapes in ("static", "dynamic")
        ]
        sys.exit(max(abs(child.wait()) for child in children))


if __name__ == "__main__":
    main()
