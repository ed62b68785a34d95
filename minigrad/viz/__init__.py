"""Pictures of graphs, which need nothing installed, charts, and plots of training."""

from minigrad.viz.chart import Chart, Grid
from minigrad.viz.graph import draw, draw_backward
from minigrad.viz.picture import Picture, Slides
from minigrad.viz.plots import plot_layer_gradients, plot_losses, plot_paths, plot_step_gradients

__all__ = [
    "Chart",
    "Grid",
    "Picture",
    "Slides",
    "draw",
    "draw_backward",
    "plot_layer_gradients",
    "plot_losses",
    "plot_paths",
    "plot_step_gradients",
]
