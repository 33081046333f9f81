import pickle
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.data.encoders import images as pictures
from shiftgauge.data.encoders.pixels import Pixels
from shiftgauge.data.read.formats import images
from shiftgauge.data.read.formats.images import is_image_source, read_images
from tests.pictures import draw, write_domain


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SHIFTGAUGE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def folder(tmp_path):
    return write_domain(tmp_path / "shop", per_class=2)


def zipped(folder):
    return Path(shutil.make_archive(folder, "zip", folder.parent, folder.name))


def reopened(image, path, **options):
    image.save(path, **options)
    return read_images(path, labelled=False)["image"][0].open()


def test_a_folder_and_its_zip_give_the_same_rows_in_path_order(folder):
    loose, packed = read_images(folder, True), read_images(zipped(folder), True)
    names = ["blue/00.png", "blue/01.png", "red/00.png", "red/01.png"]
    assert [str(p) for p in loose["image"]] == [str(folder / name) for name in names]
    assert [str(p) for p in packed["image"]] == [f"{folder}.zip/shop/{name}" for name in names]
    assert list(loose["label"]) == list(packed["label"]) == ["blue", "blue", "red", "red"]
    assert [p.digest for p in loose["image"]] == [p.digest for p in packed["image"]]


def test_a_target_keeps_no_folder_names(folder):
    draw("red").save(folder / "loose.JPG")
    frame = read_images(folder, labelled=False)
    assert list(frame.columns) == ["image"] and len(frame) == 5


def test_a_picture_survives_pickling_and_a_change_of_directory(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    picture = read_images(zipped(folder).name, False)["image"][0]
    monkeypatch.chdir(folder)
    copy = pickle.loads(pickle.dumps(picture))
    assert {copy} == {picture} and copy.open().size == (48, 40)


def test_litter_is_ignored_without_a_word(folder):
    (folder / "__MACOSX").mkdir()
    for name in (".DS_Store", "Thumbs.db", "red/._00.png", "__MACOSX/00.png", "notes.txt"):
        (folder / name).write_text("litter")
    (folder / "red/up").symlink_to(folder)
    with notes.collect() as log:
        assert len(read_images(folder, True)) == 4
        (folder / "red/up").unlink()
        assert len(read_images(zipped(folder), True)) == 4
    assert not log.warnings


def test_unreadable_files_are_skipped_and_named_in_one_warning(folder):
    (folder / "red/empty.jpg").touch()
    (folder / "red/gone.jpg").symlink_to(folder / "nowhere")
    draw("red", size=(200, 200)).save(cut := folder / "blue/cut.jpg")
    cut.write_bytes(cut.read_bytes()[:2000])
    for _ in range(2):  # The second reading meets the cache.
        with notes.collect() as log:
            assert list(read_images(folder, True)["label"]) == ["blue", "blue", "red", "red"]
        (warning,) = log.warnings
        assert all(name in warning for name in ("red/empty.jpg", "red/gone.jpg", "blue/cut.jpg"))


def test_images_outside_class_folders_and_deeper_folders_are_pointed_out(folder):
    draw("red").save(folder / "stray.png")
    (folder / "red/more").mkdir()
    draw("red", 9).save(folder / "red/more/9.png")
    with notes.collect() as log:
        assert list(read_images(folder, True)["label"]) == ["blue"] * 2 + ["red"] * 3
    assert "stray.png" in log.warnings[0] and "taken to be blue, red" in log.warnings[1]


def test_unusable_sources_are_refused(folder, tmp_path):
    with pytest.raises(InputError, match="no class folders"):
        read_images(folder / "red", labelled=True)
    (empty := tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="holds no images"):
        read_images(empty, False)
    (empty / "a.png").write_text("not an image")
    with pytest.raises(InputError, match=r"None of the images.*a\.png"):
        read_images(empty, False)
    (tmp_path / "bad.zip").write_text("not a zip")
    with pytest.raises(InputError, match=r"bad\.zip"):
        read_images(tmp_path / "bad.zip", False)


def test_limits_hold_before_anything_is_unpacked_or_decoded(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(images, "_SMALL_UNPACKED", 2**20)
    with zipfile.ZipFile(tmp_path / "swollen.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a/b.bmp", bytes(2**22))
    with pytest.raises(InputError, match="would unpack to"):
        read_images(tmp_path / "swollen.zip", False)
    Image.new("1", (10_000, 9_500)).save(folder / "red/vast.png")
    with notes.collect() as log:
        assert len(read_images(folder, True)) == 4
    assert f"vast.png (more than {pictures.MOST_PIXELS:,} pixels)" in log.warnings[0]


def test_a_file_that_changed_after_it_was_read_is_refused(folder):
    picture = read_images(folder, False)["image"][0]
    draw("red", 7).save(picture.file)
    with pytest.raises(InputError, match="has changed"):
        picture.open()


def test_exif_rotation_is_applied(tmp_path):
    upright, exif = draw("red"), Image.Exif()
    exif[0x0112] = 6
    assert np.array_equal(reopened(upright.rotate(90, expand=True), tmp_path / "a.png", exif=exif), upright)


@pytest.mark.parametrize(("white", "name"), [(255, "a.png"), (4095, "a.png"), (65535, "a.png"), (1.0, "a.tif")])
def test_grey_of_any_depth_comes_out_alike(tmp_path, white, name):
    grey = np.arange(256).reshape(16, 16)
    dtype = {255: np.uint8, 1.0: np.float32}.get(white, np.uint16)
    image = reopened(Image.fromarray((grey * white / 255).astype(dtype)), tmp_path / name)
    assert image.mode == "RGB"
    np.testing.assert_allclose(np.asarray(image)[..., 1], grey, atol=1)


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparency_shows_white(tmp_path, mode):
    image = Image.new("RGBA", (4, 4), (0, 0, 0, 0))
    image.putpixel((0, 0), (0, 0, 0, 255))
    shown = reopened(image.convert(mode), tmp_path / "a.png")
    assert (shown.getpixel((0, 0)), shown.getpixel((3, 3))) == ((0, 0, 0), (255, 255, 255))


def test_pixels_are_the_same_lazily_and_held(folder):
    draw("red", size=(90, 300)).convert("CMYK").save(folder / "red/tall.jpg")
    pixels = Pixels(read_images(folder, False)["image"], 16)
    held = pixels.held()
    assert held.shape == pixels.shape == (5, 3, 16, 16) and held.dtype == np.uint8
    assert np.array_equal(pixels[np.array([4, 0, 4])], held[[4, 0, 4]])
    assert held[0, 2, 8, 8] > 200 > held[0, 0, 8, 8]


def test_image_sources_are_told_from_tables_even_without_pillow(folder, tmp_path):
    with zipfile.ZipFile(tmp_path / "table.zip", "w") as archive:
        archive.writestr("table.csv", "a,b")
    assert all(map(is_image_source, (folder, str(zipped(folder)), folder / "red/00.png")))
    assert not any(map(is_image_source, (tmp_path / "table.zip", tmp_path / "absent", np.zeros(2))))
    script = (
        "import sys; sys.modules['PIL'] = None; from shiftgauge.data.read.formats.images import *; "
        "assert is_image_source(sys.argv[1]); read_images(sys.argv[1], True)"
    )
    error = subprocess.run([sys.executable, "-c", script, folder], capture_output=True, text=True).stderr
    assert 'pip install ".[encoders]"' in error.splitlines()[-1]
