"""The models that models.py measures: PyTorch's and Hugging Face's, with random weights."""

import dataclasses
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

Wrap = Callable[[Callable[..., Any]], Callable[..., Any]]
#: Runs one step, and returns what is to be held against eager's.
Step = Callable[[], list[torch.Tensor]]


@dataclasses.dataclass(frozen=True)
class Setting:
    dtype: torch.dtype
    #: Fewer layers of the same size, which compile sooner.
    is_short: bool


def training(
    model: nn.Module,
    loss_of: Callable[[], torch.Tensor],
    optimizer: torch.optim.Optimizer,
    setting: Setting,
    wrap: Wrap,
) -> Step:
    def forward() -> torch.Tensor:
        with torch.autocast("cpu", setting.dtype, enabled=setting.dtype != torch.float32):
            return loss_of()

    forward, update = wrap(forward), wrap(lambda: optimizer.step())
    model.train()

    def step() -> list[torch.Tensor]:
        optimizer.zero_grad()
        (loss := forward()).backward()
        update()
        return [loss.detach(), *(each.grad for each in model.parameters() if each.grad is not None)]

    return step


def transformer(setting: Setting, wrap: Wrap) -> Step:
    width, length, words = 256, 128, 4096
    layer = nn.TransformerEncoderLayer(width, 4, 4 * width, 0.0, "gelu", batch_first=True)
    encoder = nn.TransformerEncoder(layer, 1 if setting.is_short else 4)
    model = nn.Sequential(nn.Embedding(words, width), encoder, nn.Linear(width, words))
    tokens = torch.randint(words, (8, length + 1))
    mask = nn.Transformer.generate_square_subsequent_mask(length)

    def loss_of() -> torch.Tensor:
        logits = model[2](encoder(model[0](tokens[:, :-1]), mask, is_causal=True))
        return nn.functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())

    return training(model, loss_of, torch.optim.AdamW(model.parameters(), 1e-4), setting, wrap)


def resnet(setting: Setting, wrap: Wrap) -> Step:
    """ResNet-18."""
    import transformers

    widths = [64, 128] if setting.is_short else [64, 128, 256, 512]
    depths = [1 if setting.is_short else 2] * len(widths)
    config = transformers.ResNetConfig(
        layer_type="basic", hidden_sizes=widths, depths=depths, num_labels=100
    )
    model = transformers.ResNetForImageClassification(config)
    images, labels = torch.randn(16, 3, 96, 96), torch.randint(100, (16,))

    def loss_of() -> torch.Tensor:
        return nn.functional.cross_entropy(model(images).logits, labels)

    optimizer = torch.optim.SGD(model.parameters(), 1e-4, momentum=0.9)
    return training(model, loss_of, optimizer, setting, wrap)


def decoding(setting: Setting, wrap: Wrap) -> Step:
    """One token of a Llama with the widths of SmolLM2-135M, after a prompt of 64."""
    import transformers

    config = transformers.LlamaConfig(
        vocab_size=16384,
        hidden_size=576,
        intermediate_size=1536,
        num_hidden_layers=2 if setting.is_short else 8,
        num_attention_heads=9,
        num_key_value_heads=3,
    )
    model = transformers.LlamaForCausalLM(config).to(setting.dtype).eval()
    cache = transformers.StaticCache(config=config, max_cache_len=256)
    prompt = torch.randint(config.vocab_size, (1, 64))
    token, position = prompt[:, -1:].clone(), torch.tensor([[64]])
    with torch.no_grad():
        model(prompt, past_key_values=cache)
    lengths = [getattr(layer, "cumulative_length", None) for layer in cache.layers]
    lengths = [length for length in lengths if isinstance(length, torch.Tensor)]
    # Older releases of the library are told where to write; newer ones count.
    place = {} if lengths else {"cache_position": position[0]}

    @wrap
    def logits_of(token: torch.Tensor) -> torch.Tensor:
        for length in lengths:
            length.fill_(64)
        return model(token, position_ids=position, past_key_values=cache, **place).logits

    return torch.no_grad()(lambda: [logits_of(token)])


MODELS = {each.__name__: each for each in (transformer, resnet, decoding)}
