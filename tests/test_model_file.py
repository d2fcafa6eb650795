import copy
import dataclasses
import functools
import io
import json
import pickle
import zipfile

import kept_models
import numpy as np
import pytest
import tiny_encoders
from hypothesis import given, settings
from hypothesis import strategies as st

import earmark
from earmark import layouts, storage
from earmark.nmf.lrm_nmd import LrmNmd

each_kept_file = pytest.mark.parametrize(
    "file", kept_models.FILES, ids=lambda file: f"{file.parent.name}/{file.stem}"
)


def assert_same(one, other):
    assert one.training == other.training
    one, other = one.fitted, other.fitted
    assert type(one) is type(other)
    np.testing.assert_equal(dataclasses.asdict(one), dataclasses.asdict(other))


@pytest.fixture
def mock_encoders(tmp_path, monkeypatch):
    monkeypatch.setattr("earmark.detector.frame_encoder._encode", tiny_encoders.frame_spectra)
    monkeypatch.setenv("EARMARK_ENCODER", tiny_encoders.mock(monkeypatch, tmp_path))


@pytest.mark.parametrize(
    "file",
    kept_models.FILES + kept_models.WITH_ENCODERS,
    ids=lambda file: f"{file.parent.name}/{file.stem}",
)
def test_a_kept_file_finds_what_it_found(file, tmp_path, mock_encoders):
    model = earmark.load(file)
    method = "earmark" if file in kept_models.WITH_ENCODERS else file.stem
    assert (model.method, model.classes) == (method, ["beep", "knock"])
    seen = kept_models.observe(model)
    with np.load(file.with_suffix(".npz")) as kept:
        assert set(seen) == set(kept)
        for name, values in kept.items():
            if name.endswith("labels"):
                np.testing.assert_array_equal(seen[name], values, name)
            else:
                # Without AVX, frame scores move by under 1e-4. Other scores are rounded to 1e-3.
                within = 5e-4 if name.endswith("frame scores") else 1.5e-3
                np.testing.assert_allclose(seen[name], values, 0, within, err_msg=name)
    model.save(tmp_path / "again")
    assert_same(earmark.load(tmp_path / "again"), earmark.load(file))


def test_the_file_is_arrays_and_json(model_file):
    with np.load(model_file, allow_pickle=False) as archive:
        document = json.loads(archive["model.json"])
        assert archive["atoms"].shape == (3, 40, 40)
    assert (document["version"], document["fields"]["features"]["hop"]) == (1, 0.01)


def npy(array):
    np.save(data := io.BytesIO(), array)
    return data.getvalue()


def edited(change):
    def edit(members):
        change(document := json.loads(members["model.json"]))
        members["model.json"] = json.dumps(document)

    return edit


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (edited(lambda doc: doc.update(version=3)), "newer earmark"),
        (edited(lambda doc: doc.update(version="1")), "damaged"),
        (edited(lambda doc: doc.update(format="other")), "not an earmark model"),
        (edited(lambda doc: doc.pop("fields")), "damaged"),
        (edited(lambda doc: doc["fields"]["classes"].pop()), "damaged"),
        (lambda members: members.pop("model.json"), "lacks model.json"),
        (lambda members: members.update({"model.json": "[]"}), "not an earmark model"),
        (lambda members: members.update({"model.json": "{"}), "damaged"),
        (lambda members: members.pop("atoms.npy"), "atoms is missing"),
        (lambda members: members.update({"atoms.npy": npy(np.ones((3, 4)))}), "not the one"),
        (lambda members: members.update({"atoms.npy": npy(np.array([{}]))}), "damaged.*pickle"),
        (lambda members: members.update({"atoms.npy": bytes(20_000_000)}), "would unpack to"),
    ],
)
def test_a_changed_file_gets_a_clear_message(model_file, tmp_path, change, message):
    with zipfile.ZipFile(model_file) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    with zipfile.ZipFile(tmp_path / "changed", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    with pytest.raises(earmark.InputError, match=f"changed: .*{message}"):
        earmark.load(tmp_path / "changed")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"atoms": np.ones((2, 40, 40))}, "do not fit"),
        ({"atoms": np.ones((3, 40, 7))}, "do not fit"),
        ({"atoms": np.full((3, 40, 40), np.nan)}, "NaN"),
        ({"atoms": np.full((3, 40, 40), -np.inf)}, "infinite"),
        ({"atoms": np.full((3, 40, 40), 1e38, np.float32)}, "absurdly large"),
        ({"estimate": {"beep": np.inf}}, "Infinity"),
        ({"estimate": {"beep": "good"}}, "damaged"),
        ({"classes": ["a", "a", "b"]}, "twice"),
    ],
)
def test_a_file_that_was_written_wrong_is_refused(model_file, tmp_path, change, message):
    vars((model := earmark.load(model_file)).fitted).update(change)
    model.save(tmp_path / "wrong")
    with pytest.raises(earmark.InputError, match=message):
        earmark.load(tmp_path / "wrong")


def save_with(model, name, value, path):
    """Save `model` with another value for the field that the file calls `name`."""
    fitted = copy.deepcopy(model.fitted)
    *owners, attribute = layouts.LAYOUTS[storage._layout_key(fitted)].fields[name].split(".")
    setattr(functools.reduce(getattr, owners, fitted), attribute, value)
    storage.save(fitted, model.training, path)


@each_kept_file
def test_a_field_of_any_shape_is_refused_or_works(tmp_path, file):
    take, refused = (np.random.default_rng(0).normal(0, 0.1, 40_000), 16_000), 0
    model = earmark.load(file)
    for name, value in storage.own_fields(model.fitted).items():
        wrongs = [] if name == "encoder" else ["text", -1, None]
        if isinstance(value, np.ndarray):
            wrongs = [
                value[:0],
                value[1:],
                value[..., 1:],
                value[None],
                np.concatenate([value] * 2),
            ]
        for wrong in wrongs:
            save_with(model, name, wrong, tmp_path / "wrong")
            try:
                opened = earmark.load(tmp_path / "wrong")
            except earmark.InputError:
                refused += 1
            else:
                assert opened.detect(take).score.notna().all(), name
                assert opened.classify(take).score.notna().all(), name
    assert refused


@pytest.mark.parametrize("name", ["durations", "lasting", "name_coefficients", "weights"])
def test_an_array_that_lacks_a_class_is_refused(tmp_path, name):
    model = earmark.load(kept_models.KEPT / "earmark.earmark")
    save_with(model, name, storage.own_fields(model.fitted)[name][..., 1:], tmp_path / "wrong")
    with pytest.raises(earmark.InputError, match="wrong: the model file is damaged"):
        earmark.load(tmp_path / "wrong")


def test_a_head_of_a_wrong_shape_is_refused(tmp_path):
    model = earmark.load(kept_models.WITH_ENCODERS[1])
    arrays = {k: v for k, v in storage.own_fields(model.fitted).items() if "_head_" in k}
    assert len(arrays) == 11
    for name, value in arrays.items():
        for wrong in [np.ones(2)] if np.isscalar(value) else [value[1:], value[..., 1:], value[0]]:
            save_with(model, name, wrong, tmp_path / "wrong")
            with pytest.raises(earmark.InputError, match="damaged"):
                earmark.load(tmp_path / "wrong")


@pytest.mark.parametrize("content", [b"", b"words", pickle.dumps({}), npy(np.ones(3))])
def test_a_foreign_file_is_refused(tmp_path, content):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(earmark.InputError, match="not an earmark model"):
        earmark.load(tmp_path / "other")


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.data())
def test_damage_is_refused_or_harmless(model_file, data):
    content, path = bytearray(model_file.read_bytes()), model_file.with_name("damaged")
    place = data.draw(st.integers(0, len(content) - 1) | st.integers(-300, -1))
    path.write_bytes(content[:place])
    with pytest.raises(earmark.InputError):
        earmark.load(path)
    content[place] ^= data.draw(st.integers(1, 255))
    path.write_bytes(content)
    try:
        assert_same(earmark.load(path), earmark.load(model_file))
    except earmark.InputError as error:
        assert "damaged" in str(error).removeprefix(str(path)) or "not an earmark" in str(error)


def test_a_failed_save_keeps_the_older_file(model_file, tmp_path):
    (path := tmp_path / "model").write_text("older")
    model = earmark.load(model_file)
    model.fitted.atoms = np.array([{}])
    with pytest.raises(ValueError, match="pickle"):
        model.save(path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "older")


@pytest.mark.parametrize("name", ["from-the-future", "lrm-nmd"])
def test_an_unknown_method_or_field_needs_a_newer_release(model_file, tmp_path, monkeypatch, name):
    model, layout = earmark.load(model_file), storage.LAYOUTS["lrm-nmd", 1]
    with monkeypatch.context() as later:
        fields = layout.fields | {"more": "atoms"}
        later.setattr(storage, "LAYOUTS", {(name, 1): layout._replace(fields=fields)})
        model.save(tmp_path / "later")
    with pytest.raises(earmark.InputError, match="needs a newer earmark"):
        earmark.load(tmp_path / "later")


class Second(LrmNmd):
    pass


def test_each_version_of_a_method_has_its_own_class_and_names(model_file, tmp_path, monkeypatch):
    layout = storage.Layout(f"{__name__}:Second", {"kernels": "atoms", "floor": "background"})
    monkeypatch.setitem(storage.LAYOUTS, ("lrm-nmd", 2), layout)
    monkeypatch.setattr(storage, "VERSION", 2)
    model = earmark.load(model_file)
    assert type(model.fitted) is LrmNmd
    model.fitted = Second(**vars(model.fitted))
    model.save(tmp_path / "second")
    with np.load(tmp_path / "second") as archive:
        assert (json.loads(archive["model.json"])["version"], "kernels" in archive) == (2, True)
    assert_same(earmark.load(tmp_path / "second"), model)
