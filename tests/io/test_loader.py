import collections
import typing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import minigrad as mg
from minigrad.io import DataLoader, Dataset, TensorDataset


def epoch(loader):
    return [batch[0].tolist() for batch in loader]


@given(st.integers(0, 20), st.integers(1, 7), st.booleans(), st.booleans())
def test_an_epoch_gives_each_sample_once(count, size, shuffle, drop_last):
    data = TensorDataset([np.arange(count)])
    loader = DataLoader(data, batch_size=size, shuffle=shuffle, drop_last=drop_last)
    batches = epoch(loader)
    seen = [i for batch in batches for i in batch]
    assert len(batches) == len(loader)
    assert all(len(batch) == size for batch in batches[:-1])
    assert len(seen) == len(set(seen)) == (count - count % size if drop_last else count)
    assert shuffle or seen == list(range(len(seen)))


def test_shuffling_follows_the_seed_and_the_saved_state():
    loader = DataLoader(TensorDataset([np.arange(30)]), batch_size=8, shuffle=True)
    first, state, second = epoch(loader), mg.get_rng_state(), epoch(loader)
    assert first != second
    mg.set_rng_state(state)
    assert epoch(loader) == second
    mg.seed(0)
    assert epoch(loader()) == first


def test_the_options_for_workers_change_no_batch():
    class Noisy(Dataset):  # local, as a class in a notebook's cell is: no other process has it
        def __len__(self):
            return 9

        def __getitem__(self, i):
            return (i + mg.rand([2]),)

    def run(**options):
        mg.seed(3)
        loader = DataLoader(Noisy(), batch_size=4, shuffle=True, **options)
        return epoch(loader), epoch(loader())

    assert run() == run(num_workers=1) == run(num_workers=4, use_shared_memory=False)
    assert run() == run(return_list=False, use_buffer_reader=False)


@pytest.mark.parametrize("places", ["sim", ["sim"]])
@pytest.mark.parametrize("collate_fn", [None, lambda samples: samples[0]])
def test_places_moves_every_tensor(places, collate_fn):
    samples = [(np.ones(2), {"k": mg.ones([1])})]
    ((first, rest),) = DataLoader(samples, places=places, collate_fn=collate_fn)
    assert (first.place, rest["k"].place, samples[0][1]["k"].place) == ("sim", "sim", "cpu")


def test_without_a_batch_size_each_sample_is_a_batch():
    loader = DataLoader([(np.arange(3), "a"), (np.arange(2), "b")], batch_size=None)
    assert (epoch(loader), len(loader), loader.batch_size) == ([[0, 1, 2], [0, 1]], 2, None)


def test_an_epoch_has_a_length_if_its_sampler_has():
    assert len(DataLoader(range(5), batch_size=2)()) == 3
    assert len(list(DataLoader(range(5), batch_sampler=iter([[0], [1]]))())) == 2


def test_whole_batches_equal_samples_stacked_one_by_one(device):
    data = TensorDataset([mg.randn([7, 2, 3]), mg.arange(7)])
    slow = DataLoader([data[i] for i in range(7)], batch_size=3)
    for one, other in zip(DataLoader(data, batch_size=3), slow, strict=True):
        assert type(one) is type(other) is list
        for a, b in zip(one, other, strict=True):
            assert (a.tolist(), a.dtype, a.place) == (b.tolist(), b.dtype, device)


def test_writing_to_a_batch_leaves_the_data_alone():
    x = mg.ones([4])
    for (batch,) in DataLoader(TensorDataset([x]), batch_size=2):
        batch *= 0
    assert x.tolist() == [1, 1, 1, 1]


def test_a_subclass_still_gets_its_samples_one_by_one():
    class Centred(TensorDataset):
        def __getitem__(self, i):
            (row,) = super().__getitem__(i)
            return (row - row.mean(),)

    loader = DataLoader(Centred([[[0.0, 2.0], [10.0, 14.0]]]), batch_size=2)
    assert epoch(loader) == [[[-1, 1], [-2, 2]]]


def test_a_batch_has_the_form_of_a_sample():
    samples = [{"x": np.full(2, i / 2), "rest": (i, i / 2, f"n{i}")} for i in range(2)]
    (batch,) = DataLoader(samples, batch_size=2)
    ints, floats, names = batch["rest"]
    assert (batch["x"].tolist(), batch["x"].dtype) == ([[0, 0], [0.5, 0.5]], mg.float64)
    assert (ints.tolist(), ints.dtype) == ([0, 1], mg.int64)
    assert (floats.tolist(), floats.dtype) == ([0, 0.5], mg.float32)
    assert names == ["n0", "n1"]


def test_collate_fn_and_batch_sampler():
    def pad(rows):
        width = max(map(len, rows))
        return np.array([row + [0] * (width - len(row)) for row in rows]), {"n": len(rows)}

    loader = DataLoader([[1], [2, 3], [4]], batch_sampler=[[2, 1], [0]], collate_fn=pad)
    (padded, about), _ = loader
    assert isinstance(padded, mg.Tensor)
    assert (padded.tolist(), about, len(loader)) == ([[4, 0], [2, 3]], {"n": 2}, 2)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: TensorDataset(mg.ones([2])), r"TensorDataset\(\[x, y\]\)"),
        (lambda: TensorDataset([mg.ones([2]), mg.ones([3, 1])]), r"\[2\] and \[3, 1\]"),
        (lambda: TensorDataset([1.0]), "one row for each sample"),
        (lambda: DataLoader(iter([1])), "__len__ and __getitem__"),
        (lambda: DataLoader(mg.io.load_sunspots()), "wrap them"),
        (lambda: DataLoader([1], batch_size=0), "positive integer, not 0"),
        (lambda: DataLoader([1], batch_size=2.0), "positive integer, not 2.0"),
        (lambda: DataLoader([1], num_workers=-1), "at least 0"),
        (lambda: DataLoader([1], places=["cpu", "cpu"]), "one device, not 2"),
        (lambda: DataLoader([1], places="tpu"), "'tpu'"),
        (lambda: DataLoader([1], batch_sampler=[[0]], shuffle=True), "leave out"),
        (lambda: list(DataLoader([np.ones(2), np.ones(3)], batch_size=2)), r"\[2\] and \[3\]"),
        (lambda: list(DataLoader([[1], [1, 2]], batch_size=2)), "lengths 1 and 2"),
        (lambda: list(DataLoader([{"a": 1}, {"b": 1}], batch_size=2)), "keys"),
        (lambda: list(DataLoader(Dataset())), "needs a __len__"),
        (lambda: Dataset()[0], "needs a __getitem__"),
    ],
)
def test_mistakes_are_explained(make, message):
    with pytest.raises((TypeError, ValueError, NotImplementedError), match=message):
        make()


Pair = collections.namedtuple("Pair", "x y")
MASKED = np.ma.array([1.0, 2.0], mask=[False, True])


class Lazy:
    """Like a netCDF variable, it gives a masked array when it is read."""

    def __array__(self, dtype=None, copy=None):
        return MASKED


def stacked(samples):
    (batch,) = DataLoader(samples, batch_size=len(samples))
    return batch


def as_column(samples):
    return TensorDataset([samples]).tensors[0]


def test_named_tuples_survive_at_any_depth():
    class Sample(typing.NamedTuple):
        pair: Pair
        rest: dict

    batch = stacked([Sample(Pair(i, "ab"[i]), {"k": (Pair(i / 2, i),)}) for i in range(2)])
    assert (type(batch), batch.pair.x.tolist(), batch.pair.y) == (Sample, [0, 1], ["a", "b"])
    assert batch.rest["k"][0].x.tolist() == [0, 0.5]
    assert type(stacked([Pair(1, 2), Sample(3, 4)])) is list  # they share no names


@pytest.mark.parametrize("mapping", [dict, collections.OrderedDict])
def test_arrays_in_a_collate_fns_named_tuples_become_tensors(mapping):
    own = Pair(np.ones(1), [mapping(k=Pair(np.arange(2), "name"))])
    (batch,) = DataLoader([1], collate_fn=lambda _: own)
    inner = batch.y[0]["k"]
    assert list(map(type, [batch, batch.x, batch.y[0], inner.x])) == [
        Pair,
        mg.Tensor,
        mapping,
        mg.Tensor,
    ]
    assert (inner.x.tolist(), inner.y, type(own.y[0]["k"].x)) == ([0, 1], "name", np.ndarray)


@pytest.mark.parametrize(
    "other", [collections.namedtuple("Pair", "y x")(1, 2), {0: 5, 1: 6}, {5, 6}, b"ab", 7]
)
def test_samples_whose_fields_mean_other_things_are_refused(other):
    with pytest.raises(ValueError, match="cannot be stacked"):
        stacked([Pair(1, 2), other])


@pytest.mark.filterwarnings("ignore:.*converting a masked element")
@pytest.mark.parametrize(
    "make",
    [
        lambda: stacked(MASKED),
        lambda: stacked([MASKED, MASKED]),
        lambda: stacked([1, np.ma.masked]),
        lambda: stacked([np.ones(2, "int64"), MASKED]),
        lambda: stacked([mg.ones([2]), MASKED]),
        lambda: stacked([[1.0, 2.0], MASKED]),
        lambda: stacked([{"k": Pair(MASKED, 1)}]),
        lambda: stacked([collections.deque([MASKED])]),
        lambda: stacked([Lazy()]),
        lambda: list(DataLoader([1], collate_fn=lambda _: Pair(MASKED, 1))),
        lambda: as_column(MASKED),
        lambda: as_column([[MASKED]]),
        lambda: as_column(collections.deque([MASKED])),
        lambda: as_column(Lazy()),
    ],
)
def test_a_mask_is_never_dropped(make):
    with pytest.raises(TypeError, match="filled"):
        make()


@pytest.mark.parametrize("join", [stacked, as_column])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("samples", "values", "dtype"),
    [
        ([1, 0.5], [1, 0.5], "float32"),
        ([True, 2], [1, 2], "int64"),
        ([np.uint8(1), 300], [1, 300], "int64"),
        ([np.uint8(255), np.int32(-1)], [255, -1], "int32"),
        ([np.uint64(2**60 + 1), -1], [2**60 + 1, -1], "int64"),
        ([np.float32(1), 0.5], [1, 0.5], "float32"),
        ([np.float32(1), np.float64(1e300)], [1, 1e300], "float64"),
        ([0.1, np.float64(0.2)], [0.1, 0.2], "float64"),
        ([2**24 + 1, np.float64(0.1)], [2**24 + 1, 0.1], "float64"),
        ([mg.to_tensor(0.2, "float64"), 0.1], [0.2, 0.1], "float64"),
        ([mg.to_tensor(1), 0.5], [1, 0.5], "float32"),
        ([np.ones(1, "float32"), np.ma.array([0.1])], [[1], [0.1]], "float64"),
    ],
)
def test_mixed_samples_keep_their_values_in_any_order(join, order, samples, values, dtype):
    batch = join(samples[::order])
    assert (batch.tolist(), batch.dtype) == (values[::order], dtype)


@pytest.mark.parametrize("join", [stacked, as_column])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "samples",
    [
        [2**24 + 1, 0.5],
        [2**63 - 1, np.float64(1)],
        [2**63, -1],
        [np.array([2**53 + 1]), np.ones(1)],
        [[1, 2**24 + 1], [1, 0.5]],
        [mg.to_tensor(2**24 + 1), mg.to_tensor(0.5)],
    ],
)
def test_an_integer_that_would_change_is_refused(join, order, samples):
    with pytest.raises(ValueError, match=r"cannot hold|does not fit"):
        join(samples[::order])


def test_a_tensor_keeps_its_gradient_and_device_wherever_it_stands(device):
    x = mg.to_tensor([2.0], stop_gradient=False)
    batch = stacked([np.ones(1, "int64"), x, mg.to_tensor([3])])
    batch.sum().backward()
    assert (batch.tolist(), batch.place, x.grad.tolist()) == ([[1], [2], [3]], device, [1])
