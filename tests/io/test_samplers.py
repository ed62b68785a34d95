import itertools

import numpy as np
import pytest

import minigrad as mg
from minigrad.io import (
    BatchSampler,
    DataLoader,
    RandomSampler,
    Sampler,
    SequenceSampler,
    Subset,
    TensorDataset,
    random_split,
)


def test_a_random_sampler_follows_the_seed_and_changes_each_epoch():
    sampler = RandomSampler(range(20))
    mg.seed(1)
    first, second = list(sampler), list(sampler)
    mg.seed(1)
    assert list(sampler) == first != second
    assert sorted(first) == list(SequenceSampler(range(20))) == list(range(20))


def test_num_samples_with_and_without_replacement():
    some, many = RandomSampler(range(9), num_samples=4), RandomSampler(range(3), True, 50)
    assert (len(some), len(set(some)), len(many), set(many)) == (4, 4, 50, {0, 1, 2})


def test_shuffle_is_a_random_sampler():
    mg.seed(2)
    first = list(BatchSampler(range(9), shuffle=True, batch_size=4))
    mg.seed(2)
    assert list(BatchSampler(sampler=RandomSampler(range(9)), batch_size=4)) == first


def test_an_endless_sampler_is_read_lazily():
    loader = DataLoader(
        [5, 6], batch_sampler=BatchSampler(sampler=itertools.cycle([1, 0]), batch_size=3)
    )
    assert [x.tolist() for x in itertools.islice(loader, 2)] == [[6, 5, 6], [5, 6, 5]]


@pytest.mark.parametrize("kind", [list, np.array, mg.to_tensor])
def test_subsets_of_subsets_are_batched_like_their_samples(kind):
    part = Subset(Subset(TensorDataset([np.arange(10) * 10]), kind([9, 7, -5, 3])), kind([2, 0]))
    ((batch,),) = DataLoader(part, batch_size=2)
    assert batch.tolist() == [x.item() for (x,) in part] == [50, 90]


def test_a_subclass_of_subset_is_asked_for_each_sample():
    class Doubled(Subset):
        def __getitem__(self, i):
            return 2 * super().__getitem__(i)

    assert next(iter(DataLoader(Doubled([1, 2, 3], [2, 1]), batch_size=2))).tolist() == [6, 4]


@pytest.mark.parametrize(
    ("lengths", "sizes"),
    [([3, 7], [3, 7]), ([10, 0], [10, 0]), ([1 / 3] * 3, [4, 3, 3]), ([0.7, 0.2, 0.1], [7, 2, 1])],
)
def test_a_split_gives_each_sample_to_one_part(lengths, sizes):
    mg.seed(0)
    parts = random_split(range(10), lengths)
    dealt = [x for part in parts for x in part]
    assert list(map(len, parts)) == sizes
    assert sorted(dealt) == list(range(10)) != dealt
    mg.seed(0)
    assert [x for part in random_split(range(10), lengths) for x in part] == dealt


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: list(Sampler()), "needs an __iter__"),
        (lambda: RandomSampler(range(3), num_samples=4), "replacement=True"),
        (lambda: RandomSampler(range(3), 2), "True or False"),
        (lambda: RandomSampler(range(3), True, 0), "positive integer"),
        (lambda: BatchSampler(), "either a dataset or a sampler"),
        (lambda: BatchSampler(range(3), range(3)), "either a dataset or a sampler"),
        (lambda: BatchSampler(RandomSampler(range(3)), 2, False), "name the arguments"),
        (lambda: BatchSampler(sampler=[0], shuffle=True), "leave out shuffle"),
        (lambda: mg.io.DistributedBatchSampler(range(3), 1, 2, 0.5), "rank must be a whole"),
        (lambda: mg.io.DistributedBatchSampler([0], 1, 1, 0, True).set_epoch(-1), "epoch must"),
        (lambda: Subset(range(3), [0, 3]), "index 3 is outside"),
        (lambda: Subset(range(2), [True, False]), "flatnonzero"),
        (lambda: random_split(range(10), [3, 6]), "add up to 9.*10"),
        (lambda: random_split(range(10), [11, -1]), "at least 0"),
        (lambda: random_split(range(10), [3.5, 6.5]), "whole number"),
    ],
)
def test_mistakes_are_explained(make, message):
    with pytest.raises((TypeError, ValueError, IndexError, NotImplementedError), match=message):
        make()


def test_a_distributed_sampler_in_order_takes_any_epoch():
    sampler = mg.io.DistributedBatchSampler(range(4), 2, 1, 0)
    sampler.set_epoch(-1)
    assert list(sampler) == [[0, 1], [2, 3]]


def test_a_distributed_sampler_leaves_a_tensor_of_the_epoch_alone():
    sampler, epoch = mg.io.DistributedBatchSampler(range(4), 2, 1, 0, True), mg.to_tensor(1)
    sampler.set_epoch(epoch)
    assert list(sampler) == [[3, 2], [0, 1]] and epoch.item() == 1
