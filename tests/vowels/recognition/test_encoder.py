"""A tiny wav2vec2 with random weights stands for a pretrained encoder."""

import json
import shutil
import sys

import numpy as np
import pandas as pd
import pytest
import soundfile

import vowels
from vowels import cli
from vowels.recognition import MEMBERS, EncoderFeatures, Request
from vowels.recognition.extractors import encoder as module

torch = pytest.importorskip("torch", reason="needs the extra `encoder`")
transformers = pytest.importorskip("transformers", reason="needs the extra `encoder`")


def tiny(folder, seed=0):
    torch.manual_seed(seed)
    config = transformers.Wav2Vec2Config(
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=32,
        conv_dim=[16] * 7,
        num_conv_pos_embeddings=4,
        num_conv_pos_embedding_groups=2,
    )
    network = transformers.Wav2Vec2Model(config)
    network.save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)
    return network.eval()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    tiny(path := tmp_path_factory.mktemp("encoder"))
    return path


@pytest.fixture(scope="module")
def saved(tokens, folder, tmp_path_factory):
    vowels.train(tokens[:120], path := tmp_path_factory.mktemp("model") / "model.npz", encoder=folder)
    return path


def test_a_vowel_is_read_from_its_own_frames(tmp_path):
    network = tiny(tmp_path)
    signal = np.random.default_rng(0).normal(size=32_000).astype(np.float32)
    with torch.inference_mode():
        given = torch.tensor((signal - signal.mean()) / signal.std())[None]
        expected = network(given).last_hidden_state[0, 60:66].mean(axis=0).numpy()
    found = module._load(str(tmp_path)).vowels(signal, 16_000, np.array([[1.2025, 1.3225]]))[0, -1]
    assert np.corrcoef(found, expected)[0, 1] > 0.95


def test_the_layers_that_tell_the_classes_apart_are_chosen():
    random = np.random.default_rng(0)
    labels, speakers = random.integers(4, size=400), np.repeat(np.arange(8), 50)
    values = random.normal(size=(400, 6, 10))
    values[:, 3:5, :4] += 2 * np.eye(4)[labels][:, None]
    assert module._best_layers(values, labels, speakers) == range(3, 5)


def test_a_model_with_an_encoder_fuses_it_and_is_saved(saved, tokens):
    model = vowels.Recognizer.load(saved)
    assert list(model.fusion_.named_estimators_)[-3:] == ["gaussian", "encoder", "joint"]
    assert np.mean(model.predict(tokens[120:160]) == tokens["label"][120:160]) > 0.5


def test_a_long_recording_is_encoded_once_in_bounded_stretches(folder, tmp_path, monkeypatch):
    soundfile.write(tmp_path / "long.wav", np.random.default_rng(0).normal(0, 0.1, 120 * 8000), 8000)
    starts = np.arange(0.1, 119, 0.4)
    table = pd.DataFrame({"file": str(tmp_path / "long.wav"), "start": starts, "end": starts + 0.1})
    source, extractor, seconds = vowels.read_source(table), EncoderFeatures(folder), []
    extractor.prepare(source, np.zeros(len(table), int))
    encode = module._Encoder.vowels

    def counted(self, signal, rate, spans):
        seconds.append(len(signal) / rate)
        return encode(self, signal, rate, spans)

    monkeypatch.setattr(module._Encoder, "vowels", counted)
    assert np.isfinite(extractor.extract(source, Request()).values).all()
    assert max(seconds) <= 25
    assert 120 < sum(seconds) < 140


def test_a_missing_moved_or_different_encoder(tokens, tmp_path):
    tiny(tmp_path / "here")
    expected = vowels.predict(
        vowels.train(tokens[:40], tmp_path / "m", encoder=tmp_path / "here"), tokens[:5]
    )
    (tmp_path / "here").rename(tmp_path / "there")
    module._load.cache_clear()
    with pytest.raises(ValueError, match=r"encoder '.*here' cannot be loaded"):
        vowels.predict(tmp_path / "m", tokens[:5])
    moved = vowels.predict(tmp_path / "m", tokens[:5], encoder=tmp_path / "there")
    pd.testing.assert_frame_equal(moved, expected)
    tiny(tmp_path / "other", seed=1)
    with pytest.raises(ValueError, match="not the one that this model was trained with"):
        vowels.predict(tmp_path / "m", tokens[:5], encoder=tmp_path / "other")


def test_without_the_extra_the_error_names_it(saved, tokens, monkeypatch):
    module._load.cache_clear()
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(ImportError, match=r"the encoder '.*' needs transformers.*\[encoder\]"):
        vowels.predict(saved, tokens[:5])


def test_pickled_weights_are_not_loaded(tokens, tmp_path):
    torch.save(tiny(tmp_path).state_dict(), tmp_path / "pytorch_model.bin")
    (tmp_path / "model.safetensors").unlink()
    with pytest.raises(ValueError, match="safetensors"):
        vowels.train(tokens[:40], encoder=tmp_path)


def test_an_index_or_a_configuration_cannot_name_pickled_weights(tokens, tmp_path):
    weights = tiny(tmp_path).state_dict()
    torch.save(weights, tmp_path / "adapter_model.bin")
    (tmp_path / "model.safetensors").unlink()
    index = tmp_path / "model.safetensors.index.json"
    index.write_text(json.dumps({"metadata": {}, "weight_map": dict.fromkeys(weights, "adapter_model.bin")}))
    with pytest.raises(ValueError, match="weights in 'adapter_model"):
        vowels.train(tokens[:40], encoder=tmp_path)
    index.unlink()
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"transformers_weights": "adapter_model.bin"}))
    with pytest.raises(ValueError, match="weights in 'adapter_model"):
        vowels.train(tokens[:40], encoder=tmp_path)


def test_safetensors_may_come_in_shards(tmp_path):
    tiny(tmp_path).save_pretrained(tmp_path, max_shard_size="20KB")
    (tmp_path / "model.safetensors").unlink(missing_ok=True)
    assert np.isfinite(module._load(str(tmp_path)).probe()).all()


@pytest.mark.parametrize("kept", [0, 130, 20_000])
def test_an_unfinished_download_is_named(folder, tokens, tmp_path, kept):
    weights = shutil.copytree(folder, tmp_path / "cut") / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:kept])
    with pytest.raises(ValueError, match=r"encoder '.*cut' cannot be loaded"):
        vowels.train(tokens[:40], encoder=weights.parent)


def test_a_folds_labels_have_no_part_in_its_scores(tokens, folder):
    options = {"folds": 2, "encoder": folder, "members": MEMBERS[-2:]}
    table = tokens[:80]
    first = vowels.evaluate(table, **options)
    held = (first.table["fold"] == 0).to_numpy()
    second = vowels.evaluate(
        table.assign(label=np.where(held, np.roll(table["label"], 6), table["label"])), **options
    )
    np.testing.assert_array_equal(first.scores[:, held], second.scores[:, held])
    np.testing.assert_array_equal(first.table["confidence"][held], second.table["confidence"][held])
    assert not np.array_equal(first.scores[:, ~held], second.scores[:, ~held])


def test_code_that_comes_with_a_model_is_not_run(folder, tokens, tmp_path):
    own = shutil.copytree(folder, tmp_path / "own")
    config = json.loads((own / "config.json").read_text())
    config |= {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (own / "config.json").write_text(json.dumps(config))
    (own / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    with pytest.raises(ValueError, match="cannot be loaded"):
        vowels.train(tokens[:40], encoder=own)
    assert not (tmp_path / "ran").exists()


def test_the_evaluate_command_takes_an_encoder(corpus, folder, capsys):
    options = "--labels", "iy|aa|uw", "--folds", "2", "--json", "--encoder", str(folder)
    assert cli.run(["evaluate", str(corpus), *options]) == 0
    result = json.loads(capsys.readouterr().out)
    assert {"encoder", "joint"} < set(result["weights"])
    assert result["accuracy"]["fusion"] > 0.9
