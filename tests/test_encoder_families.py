"""Finding, checking and running encoders. Each is tiny, with random weights."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import sounds
import tiny_encoders
from hypothesis import given, settings
from hypothesis import strategies as st

import earmark
from earmark.detector import frame_encoder
from earmark.encoders import loading
from earmark.encoders.encoder import Encoder

EXTRAS = {"onnx": ["onnx", "onnxruntime"], "tflite": ["ai_edge_litert"]}
EXTRAS["pretrained"] = ["torch", "transformers"]
COMMIT = "0123456789" * 4


def need(extra):
    for module in EXTRAS[extra]:
        pytest.importorskip(module, reason=f"needs the extra `{extra}`")


def opened(name):
    return loading.load(loading.pin(str(name)))


def sound(label, rate=16_000):
    return sounds.sound(label, np.random.default_rng(0), rate)[:, None]


def graph_file(kind, folder, window, named=False):
    need(kind)
    path = folder / f"tiny.{kind}"
    if kind == "onnx":
        path.write_bytes(tiny_encoders.onnx_model(window, named).SerializeToString())
    else:
        path.write_bytes(tiny_encoders.tflite_bytes(window, named))
    return path


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.sampled_from([8000, 11_025, 44_100, 250_000]), st.floats(1e-4, 1e3), st.integers(0, 500))
def test_an_embedding_ignores_rate_gain_padding_and_phase(rate, gain, padding):
    encoder = Encoder(16_000, 32_000, tiny_encoders.spectrum)
    stereo = np.pad(np.float32(gain) * sound("beep", rate) * np.float32([1, -1]), [[padding], [0]])
    usual = encoder.embed(sound("beep"), 16_000)
    assert usual @ encoder.embed(stereo, rate) > 0.99
    assert usual @ encoder.embed(sound("knock"), 16_000) < 0.5


def test_sound_outside_the_band_is_not_heard():
    encoder, knock = Encoder(16_000, 32_000, tiny_encoders.spectrum), sound("knock")
    both = knock + sound("beep")
    for alone, band in ((knock, (0, 1000)), (sound("beep"), (1000, 8000))):
        wanted = encoder.embed(alone, 16_000, band)
        assert wanted @ encoder.embed(both, 16_000, band) > 0.95
        assert wanted @ encoder.embed(both, 16_000) < 0.9


@pytest.mark.parametrize("kind", ["onnx", "tflite"])
@pytest.mark.parametrize(
    ("window", "rate", "named"), [(144_000, 48_000, False), (160_000, 32_000, True)]
)
def test_a_file_gives_its_embedding_and_not_its_classes(tmp_path, kind, window, rate, named):
    encoder = opened(graph_file(kind, tmp_path, window, named))
    assert (encoder.rate, encoder.window) == (rate, window)
    waveform = np.random.default_rng(1).standard_normal(window // 4, "f4")
    expected = np.maximum(tiny_encoders.layers(window)[0] @ np.tile(waveform, 4).astype(float), 0)
    np.testing.assert_allclose(encoder.forward(waveform), expected, atol=0.05)


@pytest.mark.parametrize("kind", ["onnx", "tflite"])
def test_a_file_of_an_unknown_rate_needs_one_and_no_pytorch(tmp_path, kind):
    path = graph_file(kind, tmp_path, 8000)
    with pytest.raises(earmark.InputError, match="sample rate is not known"):
        opened(path)
    program = (
        "import sys; from earmark.encoders.loading import load, pin;"
        "print(load(pin(sys.argv[1])).rate, 'torch' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program, f"{path}@4000"], capture_output=True)
    assert done.stdout.split() == [b"4000", b"False"]


@pytest.mark.parametrize("kind", ["onnx", "tflite"])
@pytest.mark.parametrize("kept", [0, 5, 3000])
def test_a_truncated_file_is_refused(tmp_path, kind, kept):
    path = graph_file(kind, tmp_path, 8000)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(earmark.InputError, match="cannot be used as an encoder"):
        opened(f"{path}@16000")


def test_onnx_files_with_a_stated_rate_another_input_or_outside_weights(tmp_path):
    need("onnx")
    import onnx

    onnx.helper.set_model_props(model := tiny_encoders.onnx_model(8000), {"sample_rate": "22050"})
    onnx.save(model, tmp_path / "stated.onnx")
    assert opened(tmp_path / "stated.onnx").rate == 22_050
    onnx.save(tiny_encoders.onnx_model(128, shape=[96, 128]), tmp_path / "picture.onnx")
    with pytest.raises(earmark.InputError, match="does not take one float32 waveform"):
        opened(tmp_path / "picture.onnx@16000")
    onnx.save(model, tmp_path / "split.onnx", save_as_external_data=True)
    with pytest.raises(earmark.InputError, match="weights lie in other files"):
        opened(tmp_path / "split.onnx")


def published_embedding(family, model, extractor, waveform):
    """By the saved model's own interface, or None where earmark pools the layers itself."""
    inputs = extractor(waveform, sampling_rate=extractor.sampling_rate, return_tensors="pt")
    if family == "ast":
        return model.audio_spectrogram_transformer(**inputs).pooler_output
    if family.startswith("clap"):
        pooled = model.audio_model(inputs["input_features"], inputs["is_longer"] & False)
        return model.audio_projection(pooled.pooler_output)
    return None


@pytest.mark.filterwarnings("ignore:At least one mel filter")
@pytest.mark.parametrize(
    "family", ["whisper", "Wav2Vec2", "Hubert", "WavLM", "ast", "clap", "clap-fused"]
)
def test_each_family_embeds_any_length_with_the_saved_weights(tmp_path, family):
    need("pretrained")
    model, extractor = tiny_encoders.hugging_face(family, tmp_path / "one")
    encoder, rng = opened(tmp_path / "one"), np.random.default_rng(0)
    stretches = [rng.standard_normal((n, 1), "f4") for n in (0, 1, 700, 12 * 22_050)]
    vectors = np.array([encoder.embed(x, 22_050) for x in stretches])
    assert np.isfinite(vectors).all() and not np.allclose(*vectors[2:], atol=1e-6)
    # Weights that were drawn at random, and not read, would differ in a copy.
    copy = opened(shutil.copytree(tmp_path / "one", tmp_path / "copy"))
    np.testing.assert_allclose(copy.embed(stretches[-1], 22_050), vectors[-1], atol=1e-5)
    waveform = rng.standard_normal(encoder.window, "f4") / 10
    if (expected := published_embedding(family, model, extractor, waveform)) is not None:
        np.testing.assert_allclose(encoder.forward(waveform), expected[0].detach(), atol=1e-4)


@pytest.fixture
def whisper(tmp_path):
    need("pretrained")
    return tiny_encoders.hugging_face("whisper", tmp_path / "whisper")[0], tmp_path / "whisper"


def test_whisper_s_layers_are_those_of_its_own_forward(whisper):
    import torch

    from earmark.encoders.whisper import layer_states

    encoder, features = whisper[0].model.encoder, torch.randn(1, 80, 3000)
    last = encoder.layer_norm(layer_states(encoder, features)[-1])
    torch.testing.assert_close(last, encoder(features).last_hidden_state)


def test_an_older_model_s_encoder_still_loads(whisper):
    assert frame_encoder._encode(str(whisper[1]), sound("beep")[:, 0], 16_000).shape[1] == 32


def edit_config(folder, **changes):
    settings = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(settings | changes))


def test_a_folder_cannot_ask_for_code(whisper, tmp_path):
    folder, expected = whisper[1], opened(whisper[1]).embed(sound("beep"), 16_000)
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    edit_config(folder, auto_map={"AutoModel": "own.Model"}, transformers_weights="own.bin")
    edit_config(folder, attn_implementation="own", _attn_implementation_internal="own")
    np.testing.assert_array_equal(opened(folder).embed(sound("beep"), 16_000), expected)
    assert not (tmp_path / "ran").exists()


def test_a_folder_that_lacks_weights_is_refused(whisper):
    edit_config(whisper[1], encoder_layers=3)
    with pytest.raises(earmark.InputError, match="lacks weights"):
        opened(whisper[1])


@pytest.mark.parametrize(
    ("weights", "message"),
    [("model.safetensors", "its family is 'bert'"), ("pytorch_model.bin", "no model.safetensors")],
)
def test_another_family_or_a_pickle_is_refused(tmp_path, weights, message):
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    (tmp_path / weights).touch()
    with pytest.raises(earmark.InputError, match=message):
        opened(tmp_path)


def test_a_missing_extra_or_file_is_named(tmp_path, monkeypatch):
    with pytest.raises(earmark.InputError, match="no such encoder"):
        opened(tmp_path / "some.tflite")
    (tmp_path / "some.tflite").touch()
    monkeypatch.setitem(sys.modules, "earmark.encoders.tflite_file", None)
    with pytest.raises(earmark.InputError, match=r'pip install "\.\[tflite\]"'):
        opened(tmp_path / "some.tflite")


def test_only_a_name_that_the_user_gave_is_downloaded(whisper, tmp_path, monkeypatch):
    import huggingface_hub

    snapshot, asked = tmp_path / "cache/models--some--whisper/snapshots" / COMMIT, []

    def download(name, allow_patterns, revision=None):
        asked.append(allow_patterns)
        snapshot.mkdir(parents=True, exist_ok=True)
        for pattern in allow_patterns:
            for file in whisper[1].glob(pattern):
                shutil.copy(file, snapshot)
        return str(snapshot)

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    with pytest.raises(earmark.InputError, match=f"hf download some/whisper --revision {COMMIT}"):
        loading.load(loading.Pinned("some/whisper", COMMIT))
    assert not asked
    assert loading.pin("some/whisper") == ("some/whisper", COMMIT)
    assert loading.load(loading.Pinned("some/whisper", COMMIT)).rate == 16_000
    for other in ("f" * 40, "../elsewhere"):
        with pytest.raises(earmark.InputError, match="the model needs this encoder"):
            loading.load(loading.Pinned("some/whisper", other))
    assert len(asked) == 2
