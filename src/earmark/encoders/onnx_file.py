"""ONNX files, such as Perch's and BirdNET's, run by ONNX Runtime."""

import re
from collections.abc import Iterator

import numpy as np
import onnx
import onnxruntime
from google.protobuf.message import Message

from earmark.encoders.graph import EMBEDDING, NO_EMBEDDING, NO_WAVEFORM, Graph
from earmark.threads import thread_count

_ERRORS_ONLY = 3


def open_graph(content: bytes) -> Graph:
    """The network in a file with this `content`."""
    model = onnx.load_model_from_string(content)
    # The checksum would not cover other files, and their names come from this one.
    if any(map(onnx.external_data_helper.uses_external_data, _tensors(model))):
        raise ValueError("its weights lie in other files; save it as one file")
    output = _embedding(model.graph)
    if output not in [one.name for one in model.graph.output]:
        model.graph.output.add().name = output
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = thread_count(), _ERRORS_ONLY
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    given, *others = session.get_inputs()
    if others or given.type != "tensor(float)":
        raise ValueError(NO_WAVEFORM)

    def run(waveform: np.ndarray) -> np.ndarray:
        return session.run([output], {given.name: waveform})[0]

    stated = session.get_modelmeta().custom_metadata_map.get("sample_rate")
    shape = tuple(size if isinstance(size, int) else -1 for size in given.shape)
    return Graph(run, shape, int(stated) if stated else None)


def _embedding(graph: onnx.GraphProto) -> str:
    """The output that is named as an embedding, or else the input of the last dense layer."""
    for output in graph.output:
        if re.fullmatch(EMBEDDING, output.name):
            return output.name
    for node in reversed(graph.node):
        if node.op_type in ("Gemm", "MatMul"):
            return node.input[0]
    raise ValueError(NO_EMBEDDING)


def _tensors(message: Message) -> Iterator[onnx.TensorProto]:
    """At any depth: weights, constants, and those of inner graphs."""
    if isinstance(message, onnx.TensorProto):
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type:
            for part in [value] if isinstance(value, Message) else value:
                yield from _tensors(part)
