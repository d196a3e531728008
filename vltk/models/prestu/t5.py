"""A T5 or mT5, run so that several decoder rows share one encoding of their input.

The weights stay in transformers' modules and format. The passes are written out here, because its
own would repeat the encoder's keys and values for every beam and every field.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import (
    MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING,
    ByT5Tokenizer,
    T5Config,
)

from vltk.errors import VltkError
from vltk.models.base import Part
from vltk.models.prestu.spelling import Spelling
from vltk.models.pretrained import fetching, load_config, load_strictly, load_tokenizer, quiet

PICO = "byt5-pico"  # built in: random weights, and a token for each byte

KeysValues = tuple[Tensor, Tensor]


@dataclass
class Memory:
    """What each decoder layer attends to."""

    encoded: list[KeysValues]  # (B, H, S, d)
    padding: Tensor  # (B, 1, 1, S), added to the attention logits
    written: list[KeysValues]  # (B, R, H, T, d), for the R rows of each input; at first empty

    def keep(self, inputs: Tensor) -> None:
        self.encoded = [(keys[inputs], values[inputs]) for keys, values in self.encoded]
        self.written = [(keys[inputs], values[inputs]) for keys, values in self.written]
        self.padding = self.padding[inputs]

    def follow(self, parents: Tensor) -> None:
        """Each row goes on from the row of the same input that `parents` (B, R) names."""
        at = torch.arange(len(parents), device=parents.device)[:, None], parents
        self.written = [(keys[at], values[at]) for keys, values in self.written]


class T5(Part):
    unwritten: Tensor  # sentinels, padding and the unknown token

    def __init__(self, name: str, pretrained: bool, dropout: float) -> None:
        super().__init__()
        tokenizer, self.network = _build(name, pretrained)
        self.spelling, self.dropout = Spelling(tokenizer), nn.Dropout(dropout)
        self.size: int = self.network.config.d_model
        self.heads: int = self.network.config.num_heads
        self._add_byte_tokens()
        pieces, tokens = self.spelling.pieces, range(self.network.config.vocab_size)
        unwritten = [
            t for t in tokens if t >= len(pieces) or not (pieces[t] or t == self.spelling.end)
        ]
        self.register_buffer("unwritten", torch.tensor(unwritten), persistent=False)

    def embed(self, tokens: Tensor) -> Tensor:
        return F.embedding(tokens, self.network.shared.weight)

    def encode(self, x: Tensor, present: Tensor) -> Memory:
        """From input vectors (B, S, D), of which `present` (B, S) are not padding."""
        encoder = self.network.encoder
        padding = torch.where(present, 0.0, -torch.inf)[:, None, None]
        bias, x = _position_bias(encoder, x.shape[1], 0) + padding, self.dropout(x)
        bias = _as_computed(bias)
        for block in encoder.block:
            x = self.encoder_layer(block, x, bias)
        x = _norm(encoder.final_layer_norm, x)
        attentions = [block.layer[1].EncDecAttention for block in self.network.decoder.block]
        return Memory([self._keys_values(a, x) for a in attentions], _as_computed(padding), [])

    def decode(self, tokens: Tensor, memory: Memory) -> Tensor:
        """States (B, R, T, D) after `tokens` (B, R, T), which follow those already in `memory`."""
        decoder, length = self.network.decoder, tokens.shape[2]
        earlier, memory.written = memory.written, []
        past = earlier[0][0].shape[-2] if earlier else 0
        future = torch.full((length, past + length), -torch.inf, device=tokens.device)
        bias = _as_computed(_position_bias(decoder, length, past) + future.triu(past + 1))
        x = self.dropout(self.embed(tokens))
        for depth, block in enumerate(decoder.block):
            before = earlier[depth] if earlier else None
            x, own = self.decoder_layer(
                block, x, bias, before, memory.encoded[depth], memory.padding
            )
            memory.written.append(own)
        return _norm(decoder.final_layer_norm, x)

    def encoder_layer(self, block: Any, x: Tensor, bias: Tensor) -> Tensor:
        attention, normed = block.layer[0].SelfAttention, _norm(block.layer[0].layer_norm, x)
        x = x + self._attend(attention, normed, self._keys_values(attention, normed), bias)
        return x + self._feed_forward(block.layer[1], x)

    def decoder_layer(
        self,
        block: Any,
        x: Tensor,
        bias: Tensor,
        earlier: KeysValues | None,
        encoded: KeysValues,
        padding: Tensor,
    ) -> tuple[Tensor, KeysValues]:
        attention, normed = block.layer[0].SelfAttention, _norm(block.layer[0].layer_norm, x)
        keys, values = self._keys_values(attention, normed)
        if earlier:
            keys, values = torch.cat([earlier[0], keys], -2), torch.cat([earlier[1], values], -2)
        x = x + self._attend(attention, normed, (keys, values), bias)
        normed = _norm(block.layer[1].layer_norm, x).flatten(1, 2)  # all rows as one
        read = self._attend(block.layer[1].EncDecAttention, normed, encoded, padding)
        x = x + read.unflatten(1, x.shape[1:3])
        return x + self._feed_forward(block.layer[2], x), (keys, values)

    def logits(self, states: Tensor) -> Tensor:
        if getattr(self.network.config, "scale_decoder_outputs", False):
            states = states * self.size**-0.5
        logits: Tensor = self.network.lm_head(states)
        return logits.float()

    def save(self, folder: Path) -> None:
        with quiet():
            self.network.save_pretrained(folder)
            self.spelling.tokenizer.save_pretrained(folder)

    def _split(self, x: Tensor) -> Tensor:
        return x.view(*x.shape[:-1], self.heads, -1).transpose(-2, -3)  # (..., H, T, d)

    def _keys_values(self, attention: Any, x: Tensor) -> KeysValues:
        return self._split(attention.k(x)).contiguous(), self._split(attention.v(x)).contiguous()

    def _attend(self, attention: Any, x: Tensor, source: KeysValues, bias: Tensor) -> Tensor:
        queries, (keys, values) = self._split(attention.q(x)), source
        if not x.is_cpu or not torch.is_grad_enabled():
            flat_q, flat_k, flat_v = (each.flatten(0, -4) for each in (queries, keys, values))
            read = F.scaled_dot_product_attention(flat_q, flat_k, flat_v, bias, scale=1.0)
            read = read.unflatten(0, queries.shape[:-3])
        else:  # on a CPU, the fused kernel's backward pass is the slower one
            read = (queries @ keys.mT).add_(bias).softmax(-1) @ values
        output: Tensor = self.dropout(attention.o(read.transpose(-2, -3).flatten(-2)))
        return output

    def _feed_forward(self, layer: Any, x: Tensor) -> Tensor:
        dense, x = layer.DenseReluDense, _norm(layer.layer_norm, x)
        gated = self.network.config.is_gated_act
        inner = (dense.wi_0 if gated else dense.wi)(x)
        # The same function as transformers' "gelu_new", in one kernel and not eight.
        is_gelu = self.network.config.dense_act_fn == "gelu_new"
        inner = F.gelu(inner, approximate="tanh") if is_gelu else dense.act(inner)
        output: Tensor = self.dropout(dense.wo(inner * dense.wi_1(x) if gated else inner))
        return output

    def _add_byte_tokens(self) -> None:
        """Each starts as a copy of the unknown token, which is what stood in its place."""
        spelling, network = self.spelling, self.network
        if network.config.vocab_size >= len(spelling.pieces):
            return
        for table in {network.shared.weight, network.lm_head.weight}:  # often one and the same
            added = table[spelling.unknown].expand(len(spelling.pieces) - spelling.first_added, -1)
            table.data = torch.cat([table[: spelling.first_added], added]).detach()
        network.config.vocab_size = len(spelling.pieces)


def _build(name: str, pretrained: bool) -> tuple[Any, Any]:
    if name == PICO:
        tokenizer: Any = ByT5Tokenizer(extra_ids=0)
        sizes: dict[str, Any] = {"d_model": 128, "d_kv": 32, "d_ff": 256, "num_heads": 4}
        config = T5Config(vocab_size=len(tokenizer), num_layers=1, num_decoder_layers=3, **sizes)
        pretrained = False
    else:
        name = str(Path(name).expanduser()) if name.startswith("~") else name
        with fetching("text model", name):
            config = load_config(name)
            if config.model_type not in ("t5", "mt5"):
                raise VltkError(f"model.text_model: '{name}' is not a T5 or an mT5.")
            tokenizer = load_tokenizer(name)
    kind: Any = MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING[type(config)]
    return tokenizer, load_strictly(kind, name, config) if pretrained else kind(config)


def _position_bias(stack: Any, length: int, past: int) -> Tensor:
    """(1, H, length, past + length), from the first layer's table."""
    attention = stack.block[0].layer[0].SelfAttention
    bias: Tensor = attention.compute_bias(past + length, past + length)
    return bias[:, :, past:].contiguous()


def _norm(layer: Any, x: Tensor) -> Tensor:
    return _as_computed(F.rms_norm(x, layer.weight.shape, layer.weight, layer.variance_epsilon))


def _as_computed(x: Tensor) -> Tensor:
    """In the precision of the products, so that it is converted once and not at each use."""
    kind = x.device.type
    return x.to(torch.get_autocast_dtype(kind)) if torch.is_autocast_enabled(kind) else x
