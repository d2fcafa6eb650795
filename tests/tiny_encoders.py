"""An encoder of each family with random weights, and a mock that needs no extra."""

import numpy as np

from earmark.encoders.encoder import Encoder

WIDTH = 12  # of the embedding in the ONNX and TFLite files


def spectrum(waveform):
    power = np.abs(np.fft.rfft(waveform, 32_000))[:8000].reshape(40, -1) ** 2
    return power.mean(axis=1) ** 0.25


def mock(monkeypatch, folder, forward=spectrum):
    """The name of an encoder at 16 kHz with a window of 2 s. Only its runtime is replaced."""
    encoder = Encoder(16_000, 32_000, forward)
    monkeypatch.setattr("earmark.encoders.loading._opened", lambda *_: encoder)
    (folder / "mock.onnx").write_text("mock")
    return str(folder / "mock.onnx")


def frame_spectra(name, samples, rate):
    """In place of `frame_encoder._encode`."""
    return np.tile(np.abs(np.fft.rfft(samples, 1024))[:512].reshape(16, -1).mean(axis=1), (5, 1))


def hugging_face(family, folder, seed=0):
    """Saved with the head and under the names that the published checkpoints have."""
    import torch
    import transformers as t

    torch.manual_seed(seed)
    small = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    small |= {"intermediate_size": 16}
    if family == "whisper":
        sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 16}
        sizes = {f"{half}_{k}": n for half in ("encoder", "decoder") for k, n in sizes.items()}
        model = t.WhisperForConditionalGeneration(t.WhisperConfig(d_model=16, **sizes))
        extractor = t.WhisperFeatureExtractor()
    elif family in ("Wav2Vec2", "Hubert", "WavLM"):
        config = getattr(t, f"{family}Config")(
            conv_dim=[8] * 7, num_conv_pos_embeddings=8, num_conv_pos_embedding_groups=2, **small
        )
        model, extractor = getattr(t, f"{family}ForCTC")(config), t.Wav2Vec2FeatureExtractor()
    elif family == "ast":
        model = t.ASTForAudioClassification(t.ASTConfig(max_length=100, **small))
        extractor = t.ASTFeatureExtractor(max_length=100)
    elif family.startswith("clap"):
        fused = family == "clap-fused"
        audio = {"patch_embeds_hidden_size": 8, "hidden_size": 64, "enable_fusion": fused}
        audio |= {"depths": [1] * 4, "num_attention_heads": [1] * 4}
        text = small | {"vocab_size": 10}
        model = t.ClapModel(t.ClapConfig(text_config=text, audio_config=audio, projection_dim=16))
        extractor = t.ClapFeatureExtractor(truncation="fusion" if fused else "rand_trunc")
    model.save_pretrained(folder)
    extractor.save_pretrained(folder)
    return model.eval(), extractor


def layers(window):
    """A waveform goes through a dense layer and a ReLU to the embedding, then to three classes."""
    rng = np.random.default_rng(0)
    return rng.standard_normal((WIDTH, window), "f4"), rng.standard_normal((3, WIDTH), "f4")


def onnx_model(window, named=False, shape=None):
    """As BirdNET's, which gives only classes; or, if `named`, with more outputs, as Perch's."""
    from onnx import TensorProto, helper, numpy_helper

    def tensor(name, shape):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    nodes = [
        helper.make_node("Gemm", ["audio", "first"], ["sums"], transB=1),
        helper.make_node("Relu", ["sums"], ["embedding"]),
        helper.make_node("Neg", ["embedding"], ["spatial_embedding"]),
        helper.make_node(
            "Gemm", ["spatial_embedding" if named else "embedding", "last"], ["label"], transB=1
        ),
    ]
    names = ["label", "spatial_embedding", "embedding"] if named else ["label"]
    weights = list(map(numpy_helper.from_array, layers(window), ["first", "last"], strict=True))
    inputs = [tensor("audio", shape or ["batch", window])]
    graph = helper.make_graph(nodes, "tiny", inputs, [tensor(one, None) for one in names], weights)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def tflite_bytes(window, named=False):
    """The same network as `onnx_model`. Only a signature gives the outputs their names."""
    import flatbuffers
    from ai_edge_litert import schema_py_generated as s

    def made(kind, **fields):
        vars(one := kind()).update(fields)
        return one

    first, last = layers(window)
    shapes = [(1, window), first.shape, (1, WIDTH), (1, WIDTH), last.shape, (1, 3)]
    tensors = [
        made(s.TensorT, shape=list(shape), name=f"tensor{n}", buffer={1: 1, 4: 2}.get(n, 0))
        for n, shape in enumerate(shapes)
    ]

    def dense(inputs, output, activation):
        options = made(s.FullyConnectedOptionsT, fusedActivationFunction=activation)
        kind = {"builtinOptionsType": s.BuiltinOptions.FullyConnectedOptions}
        return made(s.OperatorT, inputs=inputs, outputs=[output], builtinOptions=options, **kind)

    operators = [
        dense([0, 1, -1], 2, s.ActivationFunctionType.RELU),
        made(s.OperatorT, opcodeIndex=1, inputs=[2], outputs=[3]),
        dense([3 if named else 2, 4, -1], 5, s.ActivationFunctionType.NONE),
    ]
    outputs = {"label": 5, "spatial_embedding": 3, "embedding": 2} if named else {"label": 5}
    graph = made(
        s.SubGraphT, tensors=tensors, inputs=[0], outputs=[*outputs.values()], operators=operators
    )
    signature = made(
        s.SignatureDefT,
        signatureKey="serving_default",
        inputs=[made(s.TensorMapT, name="audio", tensorIndex=0)],
        outputs=[made(s.TensorMapT, name=name, tensorIndex=n) for name, n in outputs.items()],
    )
    codes = s.BuiltinOperator.FULLY_CONNECTED, s.BuiltinOperator.NEG
    model = made(
        s.ModelT,
        version=3,
        subgraphs=[graph],
        operatorCodes=[
            made(s.OperatorCodeT, builtinCode=n, deprecatedBuiltinCode=n) for n in codes
        ],
        buffers=[s.BufferT(), *(made(s.BufferT, data=w.ravel().view("u1")) for w in (first, last))],
        signatureDefs=[signature] * named,
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())
