import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse
from sklearn.datasets import dump_svmlight_file

from shiftgauge.core.errors import InputError
from shiftgauge.data.domain import pool
from shiftgauge.data.encode.stream import encode_all
from shiftgauge.data.intake import read_study
from shiftgauge.storage.records.schema import dump_schema, load_schema
from tests.data.frames import assert_same

RNG = np.random.default_rng(0)
X, T, Y = RNG.normal(size=(20, 4)).round(2), RNG.normal(size=(15, 4)).round(2), np.arange(20) % 2


def test_lists_tensors_and_frames_are_arrays_too():
    import torch

    clean = read_study((X, Y), T)
    assert clean.target.raw is T
    assert_same(read_study((X.tolist(), Y.tolist()), T.tolist()), clean)
    assert_same(read_study((torch.tensor(X, requires_grad=True), torch.tensor(Y)), torch.tensor(T)), clean)
    assert_same(read_study((X, Y), pd.DataFrame(T, columns=list("abcd"))), clean)
    assert_same(read_study((pd.DataFrame(X, columns=list("abcd")), Y), T), clean)


def test_array_files(tmp_path):
    np.savez(tmp_path / "s.npz", X=X, y=Y)
    np.savez(tmp_path / "t.npz", X=T, y=np.array([{}]))  # Labels that could not even be loaded.
    np.save(tmp_path / "t.npy", T)
    io.savemat(tmp_path / "s.mat", {"fts": X, "labels": Y[:, None]})
    dump_svmlight_file(X, Y, str(tmp_path / "s.dat"), zero_based=False)
    for source, target in [("s.npz", "t.npz"), ("s.mat", "t.npy"), ("s.dat", "t.npz")]:
        assert_same(read_study(tmp_path / source, tmp_path / target), read_study((X, Y), T))


def test_svmlight_files_share_a_width_and_an_index_base(tmp_path):
    (tmp_path / "s.svmlight").write_text("".join(f"{i % 2 * 2 - 1:+} {i + 1}:2\n" for i in range(20)))
    (tmp_path / "t.svmlight").write_text("".join(f"? {i}:1 30:1\n" for i in range(12)))
    study = read_study(tmp_path / "s.svmlight", tmp_path / "t.svmlight")
    assert study.sources[0].X.shape == (20, 31) and study.sources[0].X[0, 1] == 2
    assert study.schema.classes.tolist() == [-1, 1]
    dump_svmlight_file(X, Y, str(tmp_path / "s.svmlight"), zero_based=False)
    dump_svmlight_file(X, Y, str(tmp_path / "t.svmlight"), zero_based=True)
    with pytest.raises(InputError, match="from 0 and .* from 1"):
        read_study(tmp_path / "s.svmlight", tmp_path / "t.svmlight")


def test_wide_sparse_data_stays_sparse():
    wide = sparse.coo_array((np.ones(200), (np.arange(200) % 20, RNG.integers(0, 100_000, 200))), (20, 100_000))
    study = read_study({"a": (wide, Y), "b": (wide, Y)}, wide.tocsc())
    assert [column.kind for column in study.schema.columns] == ["block"]
    for matrix in (pool(study.sources).X, study.target.X, encode_all(study.schema, wide)):
        assert (matrix.format, matrix.dtype, matrix.shape[1]) == ("csr", np.float32, 100_000)
    assert study.target.units.tolist() == study.sources[1].units.tolist() == list(range(20))


def test_pixels_are_scaled_and_flattened_channels_first():
    pictures = RNG.integers(0, 256, (20, 6, 5, 3), dtype=np.uint8)
    study = read_study((pictures, Y), pictures.transpose(0, 3, 1, 2) / 255)
    assert study.schema.image_shape == (3, 6, 5)
    np.testing.assert_allclose(study.sources[0].X, pictures.transpose(0, 3, 1, 2).reshape(20, -1) / 255, 1e-6)
    np.testing.assert_allclose(study.target.X, study.sources[0].X, 1e-6)
    assert study.sources[0].raw.shape == pictures.shape


def test_pictures_are_brought_to_the_smallest_size_and_to_grey():
    large = np.full((12, 16, 16, 3), 51, np.uint8)
    study = read_study((RNG.integers(0, 256, (20, 8, 8), dtype=np.uint8), Y), large)
    assert study.schema.image_shape == (1, 8, 8)
    np.testing.assert_allclose(study.target.X, 0.2, 1e-5)
    np.testing.assert_array_equal(encode_all(study.schema, large[:1]), study.target.X[:1])


def test_infinities_are_missing_and_the_input_is_untouched():
    target = T.astype(np.float32)
    target[0, 0] = np.inf
    assert np.isnan(read_study((X, Y), target).target.X[0, 0]) and np.isinf(target[0, 0])


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        ((X, Y), T[:, :3], "3 features and the source has 4"),
        ((X, Y[:5]), T, "20 rows and 5 labels"),
        ((X, np.eye(2)[Y]), T, "one-hot"),
        (X, T, "no labels"),
        ((X, Y), None, "not a table"),
        ((X, Y), [[1, 2], [3]], "unequal length"),
        ({}, T, "No source"),
    ],
)
def test_unusable_arrays_are_refused(source, target, message):
    with pytest.raises(InputError, match=message):
        read_study(source, target)


@pytest.mark.parametrize("shape", [(8, 4), (8, 8), (2, 8, 8), (3, 2, 2, 2)], ids=str)
@pytest.mark.parametrize(("dtype", "unit", "spike"), [(float, 1, 2.5), (float, 1, 200), (int, 100, 300), (int, 2, 3)])
@pytest.mark.parametrize("side", [0, 1])
def test_readings_are_scaled_alike_whichever_domain_has_a_spike(shape, dtype, unit, spike, side):
    domains = (unit * 1.4 * np.random.default_rng(0).random((2, 20, *shape))).astype(dtype)
    domains[side].flat[0] = spike
    study = read_study((domains[0], Y), domains[1])
    gains = [each.X.sum() / rows.sum() for each, rows in zip((*study.sources, study.target), domains, strict=True)]
    assert gains[0] == pytest.approx(gains[1], rel=1e-4)
    np.testing.assert_array_equal(encode_all(study.schema, domains[1][1:2]), study.target.X[1:2])


def test_windows_are_never_resized():
    with pytest.raises(InputError, match=r"shape \(3, 50\), and the source \(50, 3\)"):
        read_study((RNG.random((20, 50, 3)), Y), RNG.random((20, 3, 50)))


def test_a_large_svmlight_index_costs_nothing_and_one_past_the_limit_is_refused(tmp_path):
    path = tmp_path / "s.svm"
    path.write_text("".join(f"{i % 2} 1:{i} 4900000:{i + 1}\n" for i in range(20)))
    study = read_study(path, path)
    assert study.target.raw.shape == (20, 4_900_000)
    for X in (study.target.X, encode_all(load_schema(dump_schema(study.schema)), path)):
        assert X.toarray().tolist() == [[i, i + 1] for i in range(20)]
    for index in (6_000_000, 3_000_000_000):
        path.write_text(f"0 {index}:1\n" * 20)
        with pytest.raises(InputError, match="5,000,000"):
            read_study(path, path)
