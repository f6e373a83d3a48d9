"""The network in PyTorch, and its training. `lpcore.formant.network` runs the same layers."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from lpcore.checks import Array
from lpcore.formant.decoding import LOG_WEIGHT_LIMIT, USUAL_BREADTH
from lpcore.formant.frames import ANALYSES
from lpcore.formant.inputs import ANCHORS, INPUTS, pole_strength
from lpcore.formant.network import OUTPUTS, STATE, VOICE
from lpcore.kernels.formant.band_scale import BANDS, BOTTOM, KNEE, STEP
from lpcore.kernels.formant.readings import BINS, FIRST_BANDS, PEAK_REACH, POLE_REACH, SUPPORT_REACH
from tools.tracker.examples import Examples, Origin
from tools.tracker.recording import TOKENS

_RECORDINGS = 128  # in a step
_LEARNING_RATE, _WEIGHT_DECAY = 4e-3, 0.1
_BUMP = 0.7  # bands: the deviation of the target around a label
_POOLS = {1: 0.3, 2: 0.08, 4: 0.12, 8: 0.5}  # how many tokens are known to share a speaker, and how often
_PLACES = torch.arange(BINS) + torch.tensor(FIRST_BANDS, dtype=torch.float32)[:, None]


def _perceptron(*widths: int) -> nn.Sequential:
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def _to_band(hertz: Tensor) -> Tensor:
    return torch.log((hertz + KNEE) / BOTTOM) / STEP


def _biweight(distance: Tensor, reach: float) -> Tensor:
    return (1 - (distance / reach) ** 2).clamp(min=0) ** 2


class Network(nn.Module):
    """An encoder that sees one point, and a decoder that also hears of the token and the speaker."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = _perceptron(INPUTS, 512, 384, STATE + VOICE + 1)
        self.decoder = _perceptron(STATE + 2 * VOICE + 1, 320, sum(OUTPUTS))

    def forward(self, inputs: Tensor, pool: int) -> tuple[Tensor, Tensor]:
        """inputs: (tokens, slots, INPUTS). Each run of `pool` tokens has one speaker."""
        with torch.autocast("cpu", torch.bfloat16):
            states, summary = self.encoder(inputs).split([STATE, VOICE + 1], dim=-1)
            voice, vowel = summary[:, : len(ANCHORS)].mean(dim=1).split([VOICE, 1], dim=-1)
            speaker = voice.view(-1, pool, VOICE).mean(dim=1).repeat_interleave(pool, dim=0)
            context = torch.cat([voice, speaker, torch.full_like(vowel, 1 / pool)], dim=-1)
            outputs = self.decoder(
                torch.cat([states, context[:, None].expand(-1, inputs.shape[1], -1)], dim=-1)
            )
        return outputs.float(), vowel[:, 0].float()


def _support(places: Tensor, strengths: Tensor, trust: Tensor) -> Tensor:
    """(..., 3, BINS): how much the poles (..., ANALYSES, POLES) speak for each band, given trust."""
    places = places.clamp(SUPPORT_REACH, BANDS - 1)[..., None]
    bands = places.floor() + torch.arange(1 - SUPPORT_REACH, 1 + SUPPORT_REACH)
    bumps = _biweight(bands - places, SUPPORT_REACH) * strengths[..., None]
    maps = torch.zeros(*places.shape[:-2], BANDS + SUPPORT_REACH)
    maps = trust @ maps.scatter_add_(-1, bands.long().flatten(-2), bumps.flatten(-2))
    return torch.stack([maps[..., k, first : first + BINS] for k, first in enumerate(FIRST_BANDS)], dim=-2)


def _peak(logs: Tensor) -> Tensor:
    """(..., 3, 1): the centre of the mass around each distribution's highest band."""
    around = (logs.max(dim=-1, keepdim=True).indices + torch.arange(-6, 7)).clamp(0, BINS - 1)
    masses, places = logs.gather(-1, around).exp(), around + _PLACES[:, :1]
    peak = places[..., 6:7]
    for _ in range(3):
        weights = masses * _biweight(places - peak, PEAK_REACH)
        peak = (weights * places).sum(dim=-1, keepdim=True) / weights.sum(dim=-1, keepdim=True)
    return peak


def read(outputs: Tensor, poles: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Log distributions (..., 3, BINS), and the band and log bandwidth of each one's refined peak.

    This is `lpcore.formant.decoding` for single points and without the poles' consensus, with gradients.
    """
    logits, analyses, own = outputs.split(OUTPUTS, dim=-1)
    trust = analyses.unflatten(-1, (3, ANALYSES)).clamp(-LOG_WEIGHT_LIMIT, LOG_WEIGHT_LIMIT).exp()
    frequencies, bandwidths = poles.float().nan_to_num(20_000).unbind(dim=-2)
    places, strengths = _to_band(frequencies), pole_strength(bandwidths)
    logs = (logits.unflatten(-1, (3, BINS)) + _support(places, strengths, trust).log1p()).log_softmax(dim=-1)

    peak = _peak(logs.detach())
    distances = places.flatten(-2)[..., None, :] - peak
    nearness = _biweight(distances, POLE_REACH) * strengths.flatten(-2)[..., None, :]
    weights = nearness * (trust / trust.sum(dim=-1, keepdim=True)).repeat_interleave(poles.shape[-1], dim=-1)
    own_weight = own[..., :3].clamp(-LOG_WEIGHT_LIMIT, LOG_WEIGHT_LIMIT).exp()
    total = own_weight + weights.sum(dim=-1)
    band = peak[..., 0] + (weights * distances).sum(dim=-1) / total
    breadths = bandwidths.clamp(min=1).log().flatten(-2)[..., None, :]
    breadth = (own_weight * (own[..., 3:] + USUAL_BREADTH) + (weights * breadths).sum(dim=-1)) / total
    return logs, band, breadth


def tensors(examples: Examples, rows: Array) -> list[Tensor]:
    """The inputs, poles, formants and origin of each token of these recordings."""
    fields = [torch.from_numpy(field[rows]).flatten(0, 1) for field in examples[:3]]
    return [*fields, torch.from_numpy(examples.origin[rows]).repeat_interleave(TOKENS)]


def _loss(network: Network, batch: list[Tensor], pool: int, doubt: float) -> Tensor:
    """doubt: a real vowel's label counts for half if the network gives it only this probability."""
    inputs, poles, formants, origin = batch
    outputs, vowel = network(inputs.bfloat16(), pool)
    logs, band, breadth = read(outputs, poles)
    frequencies, bandwidths = formants.unbind(dim=-2)
    wanted = _to_band(frequencies.nan_to_num(1000)).clamp(_PLACES[:, 0], _PLACES[:, -1])
    around = ((wanted - _PLACES[:, 0]).round().long()[..., None] + torch.arange(-2, 3)).clamp(0, BINS - 1)
    bump = (-0.5 * ((around + _PLACES[:, :1] - wanted[..., None]) / _BUMP) ** 2).softmax(dim=-1)
    near = logs.gather(-1, around)
    belief = near.detach().exp().sum(dim=-1) + 1e-9
    trust = torch.where(origin[:, None, None] == Origin.REAL, belief / (belief + doubt), 1)
    miss = (band - wanted).abs()
    precision = 0.5 * miss + 0.2 * (breadth - bandwidths.nan_to_num(100).log()).abs()
    each = -(bump * near).sum(dim=-1) + precision * (miss.detach() < POLE_REACH)
    is_vowel = nn.functional.binary_cross_entropy_with_logits(vowel, (origin != Origin.NO_VOWEL).float())
    return (each * trust * frequencies.isfinite()).mean() + is_vowel


def train(examples: Examples, steps: int, seed: int) -> Network:
    """Muon for the matrices and Adam for the biases, with a rate that falls in a line to zero."""
    torch.manual_seed(seed)
    random, network = np.random.default_rng(seed), Network()
    matrices, biases = ([each for each in network.parameters() if each.ndim == ndim] for ndim in (2, 1))
    optimizers = [
        torch.optim.Muon(matrices, weight_decay=_WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.Adam(biases),
    ]
    for step in range(steps):
        batch = tensors(examples, random.integers(len(examples.origin), size=_RECORDINGS))
        pool = int(random.choice(list(_POOLS), p=list(_POOLS.values())))
        _loss(network, batch, pool, doubt=0.02 if step > steps / 4 else 0).backward()
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = _LEARNING_RATE * min((step + 1) / 30, 1 - step / steps)
            optimizer.step()
            optimizer.zero_grad()
    return network
