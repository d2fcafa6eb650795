"""TFLite files, such as BirdNET's and Perch's, run by LiteRT."""

import re

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

from earmark.encoders.graph import EMBEDDING, NO_EMBEDDING, NO_WAVEFORM, Graph
from earmark.threads import thread_count


def open_graph(content: bytes) -> Graph:
    """The network in a file with this `content`."""
    interpreter = Interpreter(model_content=_with_embedding(content), num_threads=thread_count())
    given, *others = interpreter.get_input_details()
    if others or given["dtype"] != np.float32:
        raise ValueError(NO_WAVEFORM)
    output = interpreter.get_output_details()[0]["index"]

    def run(waveform: np.ndarray) -> np.ndarray:
        # Both do nothing once the shape has been set.
        interpreter.resize_tensor_input(given["index"], waveform.shape)
        interpreter.allocate_tensors()
        interpreter.set_tensor(given["index"], waveform)
        interpreter.invoke()
        return interpreter.get_tensor(output)

    return Graph(run, tuple(given["shape_signature"].tolist()))


def _with_embedding(content: bytes) -> bytes:
    """The file with its embedding as the first output.

    BirdNET gives only its classes. Asking LiteRT to keep every tensor is eight times as slow.
    """
    if not schema.Model.ModelBufferHasIdentifier(content, 0):
        raise ValueError("it is not a TFLite file")
    edited = bytearray(content)
    model = schema.Model.GetRootAs(edited)
    outputs, embedding = model.Subgraphs(0).OutputsAsNumpy(), _embedding(model)
    outputs[outputs == embedding] = outputs[0]
    outputs[0] = embedding
    return bytes(edited)


def _embedding(model: schema.Model) -> int:
    """The tensor that is named as an embedding, or else the input of the last dense layer."""
    graph = model.Subgraphs(0)
    outputs = graph.OutputsAsNumpy().tolist()
    names = [(graph.Tensors(index).Name(), index) for index in outputs]
    for signature in map(model.SignatureDefs, range(model.SignatureDefsLength())):
        if signature.SubgraphIndex() == 0:
            named = map(signature.Outputs, range(signature.OutputsLength()))
            names += [(one.Name(), one.TensorIndex()) for one in named]
    for name, index in names:
        if name and re.fullmatch(EMBEDDING, name.decode()):
            return index
    for operator in map(graph.Operators, reversed(range(graph.OperatorsLength()))):
        code = model.OperatorCodes(operator.OpcodeIndex())
        # Older files have only the deprecated field.
        if schema.BuiltinOperator.FULLY_CONNECTED in (
            code.BuiltinCode(),
            code.DeprecatedBuiltinCode(),
        ):
            return operator.Inputs(0)
    raise ValueError(NO_EMBEDDING)
