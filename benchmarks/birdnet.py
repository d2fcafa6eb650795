"""The time of `detect` beside that of BirdNET, on the same recordings and threads.

    python benchmarks/birdnet.py BIRDNET.tflite SET...

A SET is as for `field.py`. earmark learns its train/ with no encoder, and both search its test/.
BirdNET runs on consecutive windows of 3 s. Both read the files; neither is timed on loading its
model. The two take turns, and each time is the median of three.
"""

import argparse
import statistics
import timeit
from pathlib import Path

from field_sets import FieldSet, find_sets, read_set
from linear_head import windows

import earmark
from earmark.audio.reading import duration
from earmark.encoders import loading
from earmark.encoders.encoder import Encoder

RUNS = 3


def compare(field: FieldSet, birdnet: Encoder) -> tuple[float, float]:
    """earmark's seconds and BirdNET's."""
    model, paths = earmark.train(field.folder / "train"), [Path(one.name) for one in field.test]
    searches = [lambda: model.detect(paths), lambda: [windows(birdnet, path) for path in paths]]
    runs = [[timeit.timeit(search, number=1) for search in searches] for _ in range(RUNS)]
    own, peer = map(statistics.median, zip(*runs, strict=True))
    return own, peer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("birdnet", help="its .tflite or .onnx file")
    parser.add_argument("sets", nargs="+", type=Path, metavar="SET")
    options = parser.parse_args()
    birdnet = loading.load(loading.pin(options.birdnet))
    print("set\taudio_s\tearmark_s\tbirdnet_s\tspeed_up")
    for field in map(read_set, find_sets(options.sets)):
        seconds = sum(duration(one.audio) for one in field.test)
        own, peer = compare(field, birdnet)
        print(f"{field.folder.name}\t{seconds:.0f}\t{own:.2f}\t{peer:.2f}\t{peer / own:.1f}")


if __name__ == "__main__":
    main()
