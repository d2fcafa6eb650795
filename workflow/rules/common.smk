# The checked config, the paths, and the functions that the rules share.

import re
import shutil

from filelock import FileLock, Timeout
from jsonschema import ValidationError
from snakemake.exceptions import WorkflowError
from snakemake.utils import validate

from earmark_study.datasets.registry import DATASETS
from earmark.errors import InputError
from earmark_study.config import canonical
from earmark_study.fingerprints import audio_digest, code_digest
from earmark_study.classification.grid import METHODS, batches


def check_config():
    config.update(canonical(config))
    try:
        validate(config, str(ROOT / "workflow" / "schemas" / "config.schema.yaml"))
    except WorkflowError as failure:
        if not isinstance(error := failure.__context__, ValidationError):
            raise
        where = ".".join(map(str, error.absolute_path)) or "top level"
        raise WorkflowError(
            f"config, {where}: {error.message}. See config/README.md."
        ) from None


def existing_folder(key, others=()):
    folder = Path(config[key]).expanduser()
    if not folder.is_dir():
        nor = f", nor one of {', '.join(others)}" if others else ""
        raise WorkflowError(f"config, {key}: {folder.absolute()} is not a folder{nor}.")
    return Path(os.path.abspath(folder))


def code(script, *modules):
    """A parameter that changes with the script, the modules named, and all that they import."""
    path = ROOT / "workflow" / "scripts" / f"{script}.py"
    return code_digest(path, *filter(None, modules))


def decibels(snr):
    return float("inf" if snr == "clean" else snr)


def model_of(name):
    """The class behind a method of the command line. The paper's methods have none."""
    return METHODS[name].model if name in METHODS else None


def spectrograms_for(method, snr):
    """A model brings its own mel settings; the paper's methods share theirs."""
    front_end = method if model_of(method) else "paper"
    return rules.features.output.spectrograms.format(front_end=front_end, snr=snr)


def batch_settings(wildcards):
    batch = BATCHES[wildcards.method, wildcards.snr]
    return [tuple(setting) for setting in batch]


def method_options(wildcards):
    method = METHODS[wildcards.method]
    if method.model:
        return {"model": method.model}
    return config["nmd"] if method.is_nmd else {}


def method_code(wildcards):
    method = METHODS[wildcards.method]
    return code("classify", method.classify, method.model)


def begin_run():
    """Keep other runs out of the folders that this one writes, and withdraw outdated results.

    Unlike Snakemake's own locks, these end with the process, so a killed run simply resumes.
    """
    outputs = [Path(path) for job in workflow.dag.needrun_jobs() for path in job.output]
    for name in {path.parts[1] for path in outputs if path.parts[0] == "results"}:
        LOCKS.append(FileLock(Path(".snakemake", "earmark", f"{name}.lock"), timeout=0))
        try:
            LOCKS[-1].acquire()
        except Timeout:
            raise WorkflowError(f"Another run is writing results/{name}.") from None
    # Remove them before any job starts, so that a failed run leaves no outdated results.
    outdated = [path for path in outputs if path.parent == Path(RESULTS)]
    if outdated:
        outdated += map(Path, rules.report.output)
    if outdated and f"{RESULTS}/detection.tsv" not in TARGETS:
        outdated.append(Path(RESULTS, "detection.tsv"))
    for path in outdated:
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


check_config()
try:
    BATCHES = batches(config)
except InputError as error:
    raise WorkflowError(f"config, {error}.") from None

ENVIRONMENT = str(ROOT / "envs" / "earmark.yaml")
FOLDS = range(1, config["folds"] + 1)
HIGHEST_SNR = max((snr for _, snr in BATCHES), key=decibels)
RUNS_LRM_NMD = any(method == "lrm-nmd" for method, _ in BATCHES)
DATASET = DATASETS.get(config["dataset"])  # None for a folder of one's own
OWN_CLIPS = None if DATASET else existing_folder("dataset", DATASETS)
OWN_NOISE = existing_folder("noise") if config["noise"] else None
# Braces in a path would be taken for a wildcard.
NAME = re.sub("[{}]", "_", OWN_CLIPS.name) if OWN_CLIPS else config["dataset"]
DOWNLOAD = f"resources/{config['dataset'] if DATASET else 'none'}"
RESULTS = f"results/{NAME}"
WORK = f"{RESULTS}/work"
LOGS = f"logs/{NAME}"

# The folders of tables and figures that the report takes in. Rule files add theirs.
EXHIBITS = []
# What `rule all` asks for.
TARGETS = []
LOCKS = []


wildcard_constraints:
    fold=r"\d+",
