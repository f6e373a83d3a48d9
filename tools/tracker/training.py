"""The network in PyTorch, and its training. `lpcore.formant.network` runs the same layers."""

from collections import deque
from collections.abc import Iterator
from itertools import islice, pairwise

import numpy as np
import torch
from torch import Tensor, nn

from lpcore.formant.decoding import LOG_ERROR_LIMIT, LOG_WEIGHT_LIMIT, USUAL_BREADTH, WIDEST_BIAS
from lpcore.formant.frames import ANALYSES
from lpcore.formant.inputs import ANCHORS, INPUTS, pole_strength
from lpcore.formant.network import OUTPUTS, STATE, VOICE, Decoding
from lpcore.kernels.formant.band_scale import BANDS, BOTTOM, KNEE, STEP
from lpcore.kernels.formant.readings import BINS, FIRST_BANDS, PEAK_REACH, POLE_REACH, SUPPORT_REACH
from tools.tracker.examples import BATCH, NO_VOWELS, REAL, TIDY, Examples, join
from tools.tracker.recording import TOKENS

HEAD_START, _BATCHES_KEPT = 300, 3000
_RECORDINGS = 128  # in a step, so each is seen about five times
_LEARNING_RATE, _WEIGHT_DECAY = 4e-3, 0.12
_BUMP = 0.7  # bands: the deviation of the target around a label
_JITTER = 0.15  # the deviation of the noise on each input, against learning examples by heart
_KIND_WEIGHTS = torch.tensor([0.5, 1.2])  # in the loss, of `Decoding.tidy` and `Decoding.echo`
_POOLS = {1: 0.3, 2: 0.08, 4: 0.12, 8: 0.5}  # how many tokens are known to share a speaker, and how often
_PLACES = torch.arange(BINS) + torch.tensor(FIRST_BANDS, dtype=torch.float32)[:, None]


def _perceptron(*widths: int) -> nn.Sequential:
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def _to_band(hertz: Tensor) -> Tensor:
    return torch.log((hertz + KNEE) / BOTTOM) / STEP


def _biweight(distance: Tensor, reach: float) -> Tensor:
    return (1 - (distance / reach) ** 2).clamp(min=0) ** 2


_GATHERING = _biweight(_PLACES[0, :, None] - _PLACES[0], PEAK_REACH)


class Network(nn.Module):
    """An encoder that sees one point, and a decoder that also hears of the token and the speaker."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = _perceptron(INPUTS, 384, 384, STATE + VOICE + 1)
        self.decoder = _perceptron(STATE + 2 * VOICE + 1, 320, 320, sum(OUTPUTS))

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
    places = places.clamp(0, BANDS + SUPPORT_REACH)[..., None]
    bands = places.floor() + torch.arange(1 - SUPPORT_REACH, 1 + SUPPORT_REACH)
    bumps = (_biweight(bands - places, SUPPORT_REACH) * strengths[..., None]).flatten(-2)[..., None, :, :]
    # One more bin at each end takes what falls outside a formant's range.
    bins = (bands.flatten(-3)[..., None, :] - _PLACES[:, :1] + 1).clamp(0, BINS + 1).long()
    support = torch.zeros(*trust.shape[:-1], BINS + 2)
    return support.scatter_add(-1, bins, (trust[..., None] * bumps).flatten(-2))[..., 1:-1]


def _peak(logs: Tensor) -> Tensor:
    """(..., 3, 1): the place with the most mass around it."""
    around = (logs.exp() @ _GATHERING + 1e-20).log()
    peak = around[..., 1:-1].argmax(dim=-1, keepdim=True) + 1
    below, middle, above = around.gather(-1, peak + torch.arange(-1, 2)).split(1, dim=-1)
    step = 0.5 * (above - below) / (2 * middle - below - above).clamp(min=1e-6)
    return _PLACES[:, :1] + peak + step.clamp(-0.5, 0.5)


def _read(decoding: Decoding, poles: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Log distributions (..., 3, BINS), and the band and log bandwidth of each one's refined peak.

    This is nearly `lpcore.formant.decoding`, for single points and before the correction, with gradients.
    """
    trust = decoding.analyses.unflatten(-1, (3, ANALYSES)).clamp(-LOG_WEIGHT_LIMIT, LOG_WEIGHT_LIMIT).exp()
    frequencies, bandwidths = poles.float().nan_to_num(20_000).unbind(dim=-2)
    places, strengths = _to_band(frequencies), pole_strength(bandwidths)
    logits = decoding.bands.unflatten(-1, (3, BINS)) + _support(places, strengths, trust).log1p()
    logs = logits.log_softmax(dim=-1)

    peak = _peak(logs.detach())
    distances = places.flatten(-2)[..., None, :] - peak
    nearness = _biweight(distances, POLE_REACH) * strengths.flatten(-2)[..., None, :]
    weights = nearness * (trust / trust.sum(dim=-1, keepdim=True)).repeat_interleave(poles.shape[-1], dim=-1)
    own_weight = decoding.own_weight.clamp(-LOG_WEIGHT_LIMIT, LOG_WEIGHT_LIMIT).exp()
    total = own_weight + weights.sum(dim=-1)
    band = peak[..., 0] + (weights * distances).sum(dim=-1) / total
    breadths = bandwidths.clamp(min=1).log().flatten(-2)[..., None, :]
    breadth = (own_weight * (decoding.breadth + USUAL_BREADTH) + (weights * breadths).sum(dim=-1)) / total
    return logs, band, breadth


def _bias_loss(decoding: Decoding, bias: Tensor) -> Tensor:
    """The negative log likelihood of a Laplace distribution, unless the peak was the wrong one."""
    log_error = decoding.bias_error.clamp(-LOG_ERROR_LIMIT, LOG_ERROR_LIMIT)
    return (((decoding.bias - bias).abs() + 0.1) / log_error.exp() + log_error) * (bias.abs() < WIDEST_BIAS)


def _loss(network: Network, examples: Examples, pool: int, jitter: Tensor) -> Tensor:
    """Of the targets, their bias where the truth is known, and what kind of sound each token is."""
    inputs, poles, formants, targets = (
        torch.from_numpy(field).flatten(0, 1)
        for field in (examples.inputs, examples.poles, examples.formants, examples.targets)
    )
    real, tidy, no_vowel = (torch.from_numpy(examples.come_from(kind)) for kind in (REAL, TIDY, NO_VOWELS))
    outputs, vowel = network(inputs.bfloat16() + jitter, pool)
    decoding = Decoding(*outputs.split(OUTPUTS, dim=-1))
    logs, band, breadth = _read(decoding, poles)

    wanted = _to_band(targets.nan_to_num(1000)).clamp(_PLACES[:, 0], _PLACES[:, -1])
    around = ((wanted - _PLACES[:, 0]).round().long()[..., None] + torch.arange(-2, 3)).clamp(0, BINS - 1)
    bump = (-0.5 * ((around + _PLACES[:, :1] - wanted[..., None]) / _BUMP) ** 2).softmax(dim=-1)

    frequencies, bandwidths = formants.nan_to_num(1000).unbind(dim=-2)
    miss = (band - wanted).abs()
    precision = 0.5 * miss + 0.2 * (breadth - bandwidths.log()).abs()
    each = -(bump * logs.gather(-1, around)).sum(dim=-1) + precision * (miss.detach() < POLE_REACH)
    each = each + _bias_loss(decoding, band.detach() - _to_band(frequencies)) * ~real[:, None, None]

    cross_entropy = nn.functional.binary_cross_entropy_with_logits
    is_vowel = cross_entropy(vowel, (~no_vowel).float())
    kinds = torch.cat([decoding.tidy, decoding.echo], dim=-1)
    true_kinds = torch.column_stack([tidy, torch.from_numpy(examples.echo).repeat_interleave(TOKENS)])
    kind = cross_entropy(kinds, true_kinds[:, None].expand_as(kinds), _KIND_WEIGHTS)
    return (each * targets.isfinite()).mean() + 2 * is_vowel + kind


def train(batches: Iterator[Examples], steps: int, seed: int) -> Network:
    """Muon for the matrices and Adam for the biases, with a rate that falls in a line to zero.

    Each step takes one more of the batches, after a HEAD_START, and learns from a sample of the latest ones.
    """
    torch.manual_seed(seed)
    random, network = np.random.default_rng(seed), Network()
    matrices, biases = ([each for each in network.parameters() if each.ndim == ndim] for ndim in (2, 1))
    optimizers = [
        torch.optim.Muon(matrices, weight_decay=_WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.Adam(biases),
    ]
    latest = deque(islice(batches, HEAD_START), maxlen=_BATCHES_KEPT)
    # Drawing noise afresh would take a tenth of each step, so each takes a random stretch of one supply.
    tokens = _RECORDINGS * TOKENS
    noise = _JITTER * torch.randn(9 * tokens, *latest[0].inputs.shape[2:]).bfloat16()
    for step in range(steps):
        latest.append(next(batches))
        picks = random.integers([len(latest), BATCH], size=(_RECORDINGS, 2))
        sample = join(latest[batch].recording(row) for batch, row in picks)
        pool = int(random.choice(list(_POOLS), p=list(_POOLS.values())))
        first = random.integers(len(noise) - tokens)
        _loss(network, sample, pool, noise[first : first + tokens]).backward()
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = _LEARNING_RATE * min((step + 1) / 30, 1 - step / steps)
            optimizer.step()
            optimizer.zero_grad()
    return network
