"""Features from a pretrained speech encoder, such as wav2vec 2.0, through the `transformers` library."""

import json
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg import eigh, solve

import lpcore
from classifiers import MLP, Gaussian, State
from classifiers.blas import serial_blas
from lpcore.checks import Array, Floats
from lpcore.files import StrPath
from vowels.corpus import Source
from vowels.extras import require
from vowels.recognition.extractors.audio import Sounds, extract_audio
from vowels.recognition.extractors.base import Examples, Extractor, Request
from vowels.recognition.members import Member, Problem, mlp
from vowels.recognition.model import holdout_groups
from vowels.schema import Status

# A long recording is encoded in stretches, which bounds the memory, each with context around its tokens.
_STRETCH, _MARGIN = 20.0, 1.0  # seconds
_SHORTEST = 0.1  # seconds; less would not fill an encoder's first frame
_POINTS = (np.arange(12) + 0.5) / 12  # where each vowel's frames are read
_UNUSED_WEIGHT = "masked_spec_embed"  # serves only in pretraining, and many checkpoints lack it

# These were chosen by cross-validation on the TIMIT sample, with wav2vec2-base-960h.
_SHARE_OF_LAYERS = 1 / 3  # neighbouring layers, averaged, do better than the best one alone
_COMPONENTS, _TOKENS_PER_COMPONENT = 192, 4
_TOKENS_TO_CHOOSE_BY, _FOLDS = 4000, 4

_PROBE_VALUES, _PROBE_TOLERANCE = 32, 0.05


class _Encoder(NamedTuple):
    """A loaded network, and what turns samples into its input."""

    network: Any
    preprocessor: Any

    def vowels(self, signal: Array, rate: int, spans: Floats) -> Array:
        """Each layer's mean over each span (n, 2) in seconds, as (n, layers, units) of unit mean square."""
        torch = require("torch", "encoder=")
        own_rate = self.preprocessor.sampling_rate
        samples = signal if rate == own_rate else lpcore.resample(signal, rate, own_rate)
        samples = np.pad(samples, (0, max(0, round(_SHORTEST * own_rate) - len(samples))))
        samples = (samples / max(np.abs(samples).max(), 1e-30)).astype(np.float32)
        name = self.network.main_input_name
        given = self.preprocessor(samples, sampling_rate=own_rate, return_tensors="pt")[name]
        with torch.inference_mode():
            layers = torch.cat(self.network(**{name: given}, output_hidden_states=True).hidden_states).numpy()

        # The frames cover the input evenly. Whisper's preprocessor first pads that to a fixed length.
        frames, seconds = layers.shape[1], getattr(self.preprocessor, "n_samples", len(samples)) / own_rate
        times = spans[:, :1] + np.diff(spans) * _POINTS
        places = np.clip(times / seconds * frames - 0.5, 0, frames - 1)
        # Linear interpolation at each point, then their mean, as one weight for each span and frame.
        weights = np.maximum(0, 1 - np.abs(places[..., None] - np.arange(frames))).mean(axis=1)
        means = (weights.astype(np.float32) @ layers).swapaxes(0, 1)
        return means / np.sqrt(np.mean(means**2, axis=-1, keepdims=True) + 1e-30)

    def probe(self) -> Floats:
        """A little of its answer to a fixed sweep, by which a saved model knows its own encoder."""
        rate = self.preprocessor.sampling_rate
        sweep = np.sin(2 * np.pi * 2000 * (np.arange(rate) / rate) ** 2)
        return self.vowels(sweep, rate, np.array([[0.25, 0.75]]))[0, :, :_PROBE_VALUES].astype(np.float64)


def _check_weight_files(transformers: Any, name: str) -> None:
    """Refuse a configuration or an index that names pickled weights, which use_safetensors= lets pass."""
    config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    files = [getattr(config, "transformers_weights", None) or "model.safetensors.index.json"]
    if files[0].endswith(".json"):
        try:
            index = Path(transformers.utils.cached_file(name, files[0]))
        except OSError:  # the weights are in one file
            return
        files = list(json.loads(index.read_bytes())["weight_map"].values())
    for file in files:
        if not file.endswith(".safetensors"):
            raise ValueError(f"it has weights in {file!r}")


@lru_cache(1)
def _load(name: str) -> _Encoder:
    """Read safetensors only, and run no code that comes with the model."""
    purpose = f"the encoder {name!r}"
    torch, transformers = require("torch", purpose), require("transformers", purpose)
    damaged = require("safetensors", purpose).SafetensorError
    logging = transformers.utils.logging
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()  # it would list the weights of the output layer that we leave behind
    logging.disable_progress_bar()
    try:
        preprocessor = transformers.AutoFeatureExtractor.from_pretrained(name, trust_remote_code=False)
        _check_weight_files(transformers, name)
        network, report = transformers.AutoModel.from_pretrained(
            name, use_safetensors=True, trust_remote_code=False, output_loading_info=True
        )
    except (OSError, ValueError, RuntimeError, damaged) as error:
        raise ValueError(
            f"{purpose} cannot be loaded; give encoder= the name or the folder of a speech model that is "
            f"stored as safetensors and needs no code of its own ({str(error).splitlines()[0]})"
        ) from error
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
    if missing := sorted(key for key in report["missing_keys"] if _UNUSED_WEIGHT not in key):
        raise ValueError(f"{purpose} is incomplete: it lacks the weights {missing[0]!r}")
    if not hasattr(preprocessor, "sampling_rate"):
        raise ValueError(f"{purpose} is not a model of speech")
    if network.config.is_encoder_decoder:
        network = network.get_encoder()
    return _Encoder(network.to(torch.float32).eval(), preprocessor)


def _held_out_error(values: Floats, labels: Array, folds: Array) -> float:
    """The squared error of ridge regression from values (tokens, units) to the classes, on held-out folds."""
    values = (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-12)
    targets = np.eye(labels.max() + 1)[labels]
    targets -= targets.mean(axis=0)
    units = values.shape[1]
    gram, moments = values.T @ values + units * np.eye(units), values.T @ targets
    error = 0.0
    for fold in np.unique(folds):
        held, wanted = values[folds == fold], targets[folds == fold]
        weights = solve(gram - held.T @ held, moments - held.T @ wanted, assume_a="pos")
        error += np.sum((held @ weights - wanted) ** 2)
    return error


def _best_layers(values: Array, labels: Array, speakers: Array) -> range:
    """The run of layers of values (tokens, layers, units) whose mean best tells held-out speakers' vowels."""
    some = np.random.default_rng(0).permutation(len(labels))[:_TOKENS_TO_CHOOSE_BY]
    values, labels, folds = values[some], labels[some], holdout_groups(speakers)[some] % _FOLDS
    count = values.shape[1]
    length = max(1, round(_SHARE_OF_LAYERS * count))
    runs = [range(first, first + length) for first in range(count - length + 1)]
    return min(runs, key=lambda run: _held_out_error(values[:, run].mean(1, np.float64), labels, folds))


def _joint_mlp(problem: Problem) -> MLP:
    return mlp(problem).set_params(noise=0.8)


class EncoderFeatures(Extractor, kind="vowels.EncoderFeatures"):
    """The hidden layers of a pretrained speech encoder, averaged over each vowel.

    It needs the extra `encoder`. It brings two members: "encoder", a linear discriminant of these features
    alone, and "joint", an MLP that also sees the other extractors'.

    Parameters
    ----------
    encoder : str or path
        A model's name on the Hugging Face Hub, such as "facebook/wav2vec2-base-960h", or its folder.

    Attributes
    ----------
    layers_ : range
        The layers that are averaged, chosen on held-out training speakers. 0 is the first one's input.
    """

    group = "encoder"

    def __init__(self, encoder: StrPath) -> None:
        self.encoder = encoder

    @property
    def _name(self) -> str:
        """The name, or the folder as a path that holds from anywhere."""
        folder = Path(self.encoder)
        return str(folder.resolve()) if folder.is_dir() else str(self.encoder)

    def members(self) -> list[Member]:
        return [
            Member("encoder", Gaussian(shrinkage=0.05), sees=("encoder",), prior=30),
            Member("joint", _joint_mlp, sees=("features", "voice", "encoder"), prior=35),
        ]

    def prepare(self, source: Source, labels: Array) -> None:
        self._probe = _load(self._name).probe()  # so a wrong name fails before any work

    def extract(self, source: Source, request: Request) -> Examples:
        return self._encode(source, request, lambda values: values)

    def apply(self, source: Source, request: Request) -> Examples:
        """Each stretch is reduced at once, so that the layers of all tokens are never held together."""
        return self._encode(source, request, self._components)

    def _encode(self, source: Source, request: Request, reduce: Callable[[Array], Array]) -> Examples:
        encoder = _load(self._name)
        probe = encoder.probe()
        if probe.shape != self._probe.shape or np.abs(probe - self._probe).max() > _PROBE_TOLERANCE:
            raise ValueError(
                f"the encoder {self._name!r} is not the one that this model was trained with; "
                "give that one with encoder="
            )

        def describe(sounds: Sounds) -> dict[str, Array]:
            pairs = zip(sounds.signals, sounds.spans, strict=True)
            layers = np.concatenate([encoder.vowels(signal, sounds.rate, spans) for signal, spans in pairs])
            return {"values": reduce(layers.astype(np.float16).reshape(len(layers), 1, -1))}

        with lpcore.threads(1):  # one stretch at a time; PyTorch has its own threads
            return extract_audio(source, request, describe, _MARGIN, _STRETCH)

    def _by_layer(self, values: Array) -> Array:
        return values.reshape(len(values), len(self._probe), -1)

    def fit(self, values: Floats, labels: Array, speakers: Array) -> Self:
        layers = self._by_layer(values)
        with serial_blas():
            self.layers_ = _best_layers(layers, labels, speakers)
            chosen = layers[:, self.layers_].mean(axis=1, dtype=np.float64)
            self._centre, deviations = chosen.mean(axis=0), np.maximum(chosen.std(axis=0), 1e-12)
            standard = (chosen - self._centre) / deviations
            variances, axes = eigh(standard.T @ standard / len(standard))
        # The leading principal components, scaled together to a mean variance of 1.
        self.width_ = max(1, min(_COMPONENTS, len(labels) // _TOKENS_PER_COMPONENT, len(variances)))
        scale = np.sqrt(max(variances[-self.width_ :].mean(), 1e-12))
        self._axes = np.ascontiguousarray(axes[:, -self.width_ :] / deviations[:, None] / scale)
        return self

    def _components(self, values: Array) -> Floats:
        chosen = self._by_layer(values)[:, self.layers_].mean(axis=1, dtype=np.float64)
        return ((chosen - self._centre) @ self._axes)[:, None]

    def transform(self, examples: Examples) -> Examples:
        if not (examples.status == Status.OK).any():
            return examples
        return examples._replace(values=self._components(examples.values))

    def _parameters(self) -> dict[str, Any]:
        return {"encoder": self._name}

    def _state(self) -> dict[str, Any]:
        return {"probe": self._probe, "layers": self.layers_, "centre": self._centre, "axes": self._axes}

    def _restore(self, state: State) -> None:
        self._probe, self.layers_ = state.array("probe", (None, None)), state.value("layers", range)
        self._centre = state.array("centre", (None,))
        self._axes = state.array("axes", (len(self._centre), None))
        if not isinstance(self.encoder, str):
            raise ValueError("its encoder's name must be text")
        if not self.layers_ or not 0 <= min(self.layers_) <= max(self.layers_) < len(self._probe):
            raise ValueError("it uses layers that its encoder lacks")
        self.width_ = self._axes.shape[1]
