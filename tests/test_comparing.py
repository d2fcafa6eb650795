import numpy as np
import pytest
from sounds import write

from earmark import score
from earmark.errors import InputError
from earmark.events import pairing


def table(path, *rows):
    """Each row is a file's name and the onset of a one-second event."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = [f"{name}\t{onset}\t{onset + 1}\tdog\n" for name, onset in rows]
    path.write_text("filename\tonset\toffset\tevent_label\n" + "".join(lines))
    return path


def track(path, *onsets):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{onset}\t{onset + 1}\tdog\n" for onset in onsets))
    return path


def precision_and_recall(reference, estimate):
    event = score(reference, estimate).set_index("metric").loc["event"]
    return event.precision, event.recall


@pytest.mark.parametrize("prefix", ["", "./", "../audio/", "audio/", "/mnt/audio/", "audio\\"])
def test_names_match_wherever_the_tables_lie(tmp_path, prefix):
    rows = [("a/take.wav", 1), ("b/take.wav", 5), ("take.wav", 9), ("take.flac", 13)]
    reference = table(tmp_path / "audio/true.tsv", *rows)
    estimate = table(tmp_path / "out/found.tsv", *[(prefix + name, onset) for name, onset in rows])
    assert precision_and_recall(reference, estimate) == (100, 100)


def test_files_of_one_name_stay_apart(tmp_path):
    reference = table(tmp_path / "true.tsv", ("a/take.wav", 1), ("c.wav", 1))
    estimate = table(tmp_path / "found.tsv", ("b/take.wav", 1), ("c.wav", 1))
    assert precision_and_recall(reference, estimate) == (50, 50)


def test_a_bare_name_does_not_match_another_recording_on_disk(tmp_path):
    write(tmp_path / "a/take.wav", np.zeros(9))
    write(tmp_path / "b/take.wav", np.ones(9))
    reference = table(tmp_path / "a/true.tsv", ("take.wav", 1))
    with pytest.raises(InputError, match="no recording in common"):
        score(reference, table(tmp_path / "found.tsv", ("b/take.wav", 1)))


def test_a_name_that_fits_two_recordings_is_refused(tmp_path):
    reference = table(tmp_path / "x/true.tsv", ("a/take.wav", 1), ("b/take.wav", 1))
    with pytest.raises(InputError, match="could be"):
        score(reference, table(tmp_path / "y/found.tsv", ("take.wav", 1)))


def test_recordings_of_one_name_are_not_compared_in_pairs(tmp_path, monkeypatch):
    pairs, fit = [], pairing._fit
    monkeypatch.setattr(pairing, "_fit", lambda *given: pairs.append(given) or fit(*given))
    reference = table(tmp_path / "a/true.tsv", *[(f"{n}/take.wav", 1) for n in range(200)])
    estimate = table(tmp_path / "b/found.tsv", *[(f"{n}/take.wav", 1) for n in range(100, 300)])
    assert precision_and_recall(reference, estimate) == (50, 50)
    assert len(pairs) == 100


def test_label_files_and_their_folders(tmp_path):
    one = track(tmp_path / "true/take.txt", 1)
    track(tmp_path / "true/b/take.txt", 5)
    estimate = table(tmp_path / "found.tsv", ("audio/take.wav", 1), ("audio/b/take.wav", 7))
    assert precision_and_recall(tmp_path / "true", estimate) == (50, 50)
    assert precision_and_recall(one, track(tmp_path / "any name.txt", 1, 3)) == (50, 100)
    estimate = table(tmp_path / "found.tsv", ("take.wav", 1), ("other.wav", 7))
    assert precision_and_recall(one, estimate) == (100, 100)


def test_an_estimate_with_no_events_scores_nothing(tmp_path):
    reference = table(tmp_path / "true.tsv", ("take.wav", 1))
    assert precision_and_recall(reference, table(tmp_path / "found.tsv")) == (0, 0)


def test_the_problems_of_both_sides_come_together(tmp_path):
    (tmp_path / "weak.csv").write_text("filename,event_labels\ntake.wav,dog\n")
    with pytest.raises(InputError, match=r"(?s)weak\.csv: .*timed events.*found\.tsv, line 2"):
        score(tmp_path / "weak.csv", table(tmp_path / "found.tsv", ("take.wav", -5)))


def test_only_present_rows_count_on_either_side(tmp_path):
    header = "filename,onset,offset,event_label,present\ntake.wav,1,2,dog,yes\n"
    (true := tmp_path / "true.csv").write_text(f"{header}take.wav,3,4,dog,no\ntake.wav,0,9,,no")
    (found := tmp_path / "found.csv").write_text(f"{header}take.wav,5,6,dog,unsure")
    assert precision_and_recall(true, found) == (100, 100)
