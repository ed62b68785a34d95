"""The parts of Paddle that minigrad leaves out on purpose, and what to do without each."""

_STATIC = (
    "static programs and executors are left out. Write the model eagerly; jit.to_static traces "
    "that, and save(layer.state_dict(), path) stores it"
)
_PRETRAINED = "pretrained weights are left out. Train from scratch, or bring weights as safetensors"
_DETECTION = "detection ops are left out"
_CTC = "the CTC loss is left out"
_VISUALDL = "VisualDL is left out. Keep the losses in a list, and draw it with viz.plot_losses"
_3D = "3-D layers are left out. Those for 1-D and 2-D are here"
_TEXT = "text data sets are left out. Read a file with io.load_text, which has two texts of its own"

_POOLS = ("MaxPool", "AvgPool", "AdaptiveAvgPool", "AdaptiveMaxPool", "MaxUnPool")
_POOLING = ("max_pool", "avg_pool", "adaptive_avg_pool", "adaptive_max_pool", "max_unpool")

# For each namespace, the names and the reason. "*" stands for every name that it lacks.
LEFT_OUT: dict[str, dict[str, str]] = {
    "minigrad": {
        **dict.fromkeys(("enable_static", "inference"), _STATIC),
        "hub": _PRETRAINED,
        "text": _TEXT,
        "dataset": f"for images, use vision.datasets; {_TEXT}",
    },
    "minigrad.static": {"*": _STATIC},
    "minigrad.jit": dict.fromkeys(("save", "load", "TranslatedLayer"), _STATIC),
    "minigrad.vision": {"ops": _DETECTION},
    "minigrad.callbacks": {"VisualDL": _VISUALDL},
    "minigrad.nn": {
        "CTCLoss": _CTC,
        "Conv3DTranspose": _3D,
        **{f"{stem}3D": _3D for stem in ("Conv", "BatchNorm", "InstanceNorm", "Dropout", "Pad")},
        **{f"{stem}3D": _3D for stem in _POOLS},
    },
    "minigrad.nn.functional": {
        "ctc_loss": _CTC,
        "conv3d_transpose": _3D,
        **{f"{stem}3d": _3D for stem in ("conv", "dropout", *_POOLING)},
    },
}
