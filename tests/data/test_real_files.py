import pytest

from shiftgauge.core.errors import InputError
from shiftgauge.data.intake import read_study

PAIRS = [
    ("heart_disease/processed.*.data", -1, 5, 13),
    ("adult/adult.[dt]*", 14, 2, 121),
    ("wine_quality/*.csv", "quality", 6, 11),
    ("gas_sensor_drift/*.dat", None, 6, 128),
    ("amazon_reviews/svmlight/*_train.svmlight", None, 2, 5000),
    ("office_caltech10/surf/*.mat", None, 10, 800),
    ("office_caltech10/decaf6/*.mat", None, 10, 4096),
    ("office_caltech10/inception_resnet_v2/*.npz", None, 10, 1000),
    ("digits/*_test.npz", None, 10, 256),
]


@pytest.mark.parametrize(("pattern", "label", "classes", "width"), PAIRS)
def test_published_files_load_as_they_are(datasets, pattern, label, classes, width):
    *sources, target = sorted(datasets.glob(pattern))
    study = read_study(sources, target, label=label)
    assert (len(study.schema.classes), study.schema.width) == (classes, width)


def test_the_heart_files_identifier_is_left_out(datasets):
    path = datasets / "heart_disease/heart_disease_uci.csv"
    study = read_study(path, "Switzerland", domain="dataset", label="num")
    assert (study.schema.identifier, len(study.schema.columns), len(study.target)) == ("id", 13, 123)


def test_the_bank_file(datasets):
    study = read_study(datasets / "bank_marketing/bank-additional-full.csv", "cellular", domain="contact", label="y")
    assert study.schema.classes.tolist() == ["no", "yes"]
    assert len(study.sources[0]) + len(study.target) == 41_188


def test_reviews_in_xml_say_what_to_pass(datasets):
    path = datasets / "amazon_reviews/text/books/negative.parsed"
    with pytest.raises(InputError, match="Save it as CSV"):
        read_study(path, path)
