"""Which fields a model file holds, for each method and format version.

`LAYOUTS` fixes the names in the file, so the code is free to change its own. A field that a later
release adds needs a default, so that older files still open. A change of meaning needs a layout
with a new version; the old one then names a class that keeps the old meaning.
"""

from typing import Any, NamedTuple

from earmark.model import Performance, Share


class Layout(NamedTuple):
    home: str  # the class, as module:name
    fields: dict[str, str]  # from the name in the file to the attribute: an array, or JSON data
    # For an attribute that has parts, what puts it together from them. Inner ones come first.
    parts: tuple[tuple[str, str], ...] = ()
    # Arrays' axes by name. NumPy stretches an axis of length one, so a trial can miss a wrong one.
    shapes: tuple[tuple[str, str], ...] = ()
    optional: tuple[str, ...] = ()  # attributes with parts that may be None; they are then left out


def _alike(names: str) -> dict[str, str]:
    """Fields whose attributes have the names that the file uses."""
    return {name: name for name in names.split()}


def _parts_of(attribute: str, names: str) -> dict[str, str]:
    """Fields such as `verifier_scale`, for the attribute `detector.verifier.scale`."""
    return {f"{attribute.split('.')[-1]}_{name}": f"{attribute}.{name}" for name in names.split()}


_CLASSIFIER = ("classifier", "earmark.detector.classifier:Classifier")
# By method and format version.
LAYOUTS = {
    ("earmark", 2): Layout(
        "earmark.detector.method:Earmark",
        _alike("encoder encoder_revision settings performance examples ranges")
        | _parts_of("classifier", "scale references coefficients longest textured")
        | _parts_of("memory", "takes levels embedded chunks marks labels")
        | _parts_of("detector", "networks faintest known guesses guessed_classes")
        | _parts_of("detector.durations", "usual spread lasting")
        | _parts_of("detector.verifier", "scale references coefficients members spacing")
        | _parts_of("detector.calibration", "weights biases")
        | _parts_of("clip_head", "places vectors coefficients trust")
        | _parts_of("event_head", "places vectors coefficients slopes bounds band familiar"),
        (
            _CLASSIFIER,
            ("settings", "earmark.detector.settings:Settings"),
            ("performance", "earmark.layouts:_performance"),
            ("memory", "earmark.detector.memory:Memory"),
            ("detector.durations", "earmark.detector.decoding:Durations"),
            ("detector.verifier", "earmark.detector.verifier:Verifier"),
            ("detector.calibration", "earmark.detector.calibration:Calibration"),
            ("detector", "earmark.detector.detector:Detector"),
            ("clip_head", "earmark.detector.heads:ClipHead"),
            ("event_head", "earmark.detector.heads:EventHead"),
        ),
        (
            ("classifier_references", "examples features"),
            ("classifier_coefficients", "examples classes"),
            ("verifier_references", "references cues"),
            *((f"verifier_{name}", "references classes") for name in ("coefficients", "members")),
            *((f"durations_{name}", "classes") for name in ("usual", "spread", "lasting")),
            ("verifier_spacing", "classes"),
            ("calibration_biases", "classes"),
            ("ranges", "classes ends"),
            ("clip_head_places", "clips place"),
            ("clip_head_vectors", "clips embedding"),
            ("clip_head_coefficients", "clips classes"),
            ("clip_head_trust", ""),
            ("event_head_places", "events place"),
            *((f"event_head_{name}", "ends") for name in ("band", "familiar")),
            ("event_head_vectors", "events embedding"),
            ("event_head_coefficients", "events classes"),
            ("event_head_slopes", "classes"),
            ("event_head_bounds", "classes ends"),
        ),
        ("clip_head", "event_head"),
    ),
    ("earmark", 1): Layout(
        "earmark.detector.format_1:EarmarkFormat1",
        _alike("encoder weights durations lasting")
        | _alike("memory_index memory_levels memory_labels memory_embedded")
        | {f"name_{name}": f"classifier.{name}" for name in ("scale", "references", "coefficients")}
        | {"longest": "classifier.longest"},
        (_CLASSIFIER,),
        (
            ("durations", "classes"),
            ("lasting", "classes"),
            ("name_references", "examples features"),
            ("name_coefficients", "examples classes"),
        ),
    ),
    ("lrm-nmd", 1): Layout("earmark.nmf.lrm_nmd:LrmNmd", _alike("atoms background")),
    ("exemplar-nmf", 1): Layout(
        "earmark.nmf.exemplar_nmf:ExemplarNmf",
        _alike(
            "frames lengths rows step weights sparsity background_sparsity offset stay "
            "to_background smooth window_step convolutive published"
        ),
    ),
}
SHARED = _alike("classes estimate thresholds")
FEATURES = {1: _alike("bands low high window hop preemphasis")}  # by format version
FEATURES[2] = FEATURES[1] | _alike("corner")


def _performance(**by_class: list[Any]) -> dict[str, Performance]:
    return {
        name: Performance(precision and Share(*precision), recall and Share(*recall), note)
        for name, (precision, recall, note) in by_class.items()
    }
