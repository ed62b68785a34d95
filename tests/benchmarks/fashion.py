"""Train a LeNet-style network on the real Fashion-MNIST: ``python -m tests.benchmarks.fashion``."""

import time

import minigrad as mg
from minigrad import nn
from minigrad.vision import datasets, transforms


def main():
    mg.seed(0)
    train, test = (
        datasets.FashionMNIST(mode=mode, transform=transforms.ToTensor())
        for mode in ("train", "test")
    )
    model = mg.Model(
        nn.Sequential(
            *(nn.Conv2D(1, 6, 5, padding=2), nn.ReLU(), nn.MaxPool2D(2)),
            *(nn.Conv2D(6, 16, 5), nn.ReLU(), nn.MaxPool2D(2), nn.Flatten()),
            *(nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, 10)),
        )
    )
    optimizer = mg.optimizer.Adam(1e-3, parameters=model.parameters())
    model.prepare(optimizer, nn.CrossEntropyLoss(), mg.metric.Accuracy())
    start = time.perf_counter()
    model.fit(train, epochs=6, batch_size=64, verbose=1)
    seconds = time.perf_counter() - start
    accuracy = model.evaluate(test, batch_size=256, verbose=1)["acc"]
    print(f"Test accuracy {accuracy:.2%}, after {seconds:.0f} s of training")


if __name__ == "__main__":
    main()
