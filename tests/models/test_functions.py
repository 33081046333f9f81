"""Plain functions, and Hugging Face pipelines."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
import transformers
from sklearn.linear_model import LogisticRegression

import shiftgauge as sg
from tests.tables import FAST, X_of, arrays, ask, reviews, table, three_classes

SOURCE, TARGET = table(0), table(1)


def chance(rows):
    return 1 / (1 + np.exp(-rows.x0 - rows.x1))


@pytest.mark.parametrize(
    ("function", "scored"),
    [
        (lambda rows: rows.x0 + rows.x1 > 0, False),
        (lambda rows: [int(a + b > 0) for a, b in zip(rows.x0, rows.x1, strict=True)], False),
        (lambda rows: (rows.x0 + rows.x1 > 0) * 1.0, False),
        (lambda rows: rows[:, 0] + rows[:, 1] > 0, False),
        (chance, True),
        (lambda rows: pd.concat([chance(part) for _, part in rows.groupby(rows.x2 > 0)]), True),
        (lambda rows: pd.DataFrame({"p_1": chance(rows), "p_0": 1 - chance(rows)}), True),
        (lambda rows: np.column_stack([1 - chance(rows), chance(rows)]), True),
        (lambda rows: pd.DataFrame({1: chance(rows), 0: 1 - chance(rows)}), True),
        (lambda rows: [{"1": p, "0": 1 - p} for p in chance(rows)], True),
        (lambda rows: ((chance(rows) > 0.5).to_numpy(), np.column_stack([1 - chance(rows), chance(rows)])), True),
        (lambda rows: pd.DataFrame({"prediction": (chance(rows) > 0.5) * 1, "score": chance(rows)}), True),
    ],
)
def test_a_function_may_give_labels_or_scores(function, scored):
    asked = ask(function, SOURCE, TARGET)
    assert asked.predictions == TARGET.y.tolist() and asked.probabilities == scored
    if scored:
        np.testing.assert_allclose(asked.scores[:, 1], chance(TARGET))


def test_answers_by_group_find_their_rows_in_a_repeated_index():
    asked = ask(lambda rows: chance(rows).sort_values(), SOURCE, TARGET.set_axis(TARGET.index // 2))
    assert asked.predictions == TARGET.y.tolist()


def test_scores_that_contradict_the_models_own_labels_are_not_used():
    asked = ask(lambda rows: {"label": (chance(rows) > 0.5) * 1, "score": -chance(rows)}, SOURCE, TARGET)
    assert asked.predictions == TARGET.y.tolist() and asked.scores is None and "not used" in asked.said


def test_a_score_on_its_own_scale_takes_its_own_threshold():
    result = sg.assess(SOURCE, TARGET, label="y", model=lambda rows: 100 * chance(rows), threshold=50, **FAST)
    assert result.predictions.tolist() == TARGET.y.tolist() and "log_loss" not in result.metrics


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, np.asarray, torch.tensor, np.ndarray.tolist])
def test_a_function_gets_rows_as_they_were_passed(convert):
    (X, y), seen = arrays(0), set()
    ask(lambda rows: seen.add(type(rows)) or np.asarray(rows)[:, 0] > 0, (convert(X), y), convert(X))
    assert seen == {type(convert(X))}


def test_a_function_sees_the_index_and_cannot_change_the_users_rows():
    def careless(rows):
        rows.iloc[:, 0] = 0
        return known[rows.index]

    target = TARGET.set_axis(TARGET.index + 200)
    known = pd.concat([SOURCE.y, target.y])
    assert ask(careless, SOURCE, target).predictions == TARGET.y.tolist()
    pd.testing.assert_frame_equal(SOURCE, table(0))


def test_an_estimators_method_stands_for_it():
    model = LogisticRegression().fit(X_of(three_classes(2)), three_classes(2).y)
    asked = ask(model.predict_proba, three_classes(0).iloc[:, ::-1], three_classes(1))
    np.testing.assert_allclose(asked.scores, model.predict_proba(X_of(three_classes(1))))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda rows: rows["age"], "KeyError: 'age'"),
        (lambda rows: [0, 1], "for 7 rows it returned a list of shape"),
        (lambda rows: rows.x0, "one number a row"),
        (lambda rows: [None] * len(rows), "no prediction"),
    ],
)
def test_a_function_that_fails_is_quoted(function, message):
    with pytest.raises(sg.InputError, match=message):
        ask(function, three_classes(0), three_classes(1))


@pytest.mark.parametrize(
    ("id2label", "labels"),
    [
        (["POSITIVE", "NEGATIVE"], ["positive", "negative"]),
        (["POSITIVE", "NEGATIVE"], [0, 1]),
        (["LABEL_0", "LABEL_1"], ["a", "b"]),
    ],
)
def test_a_text_pipeline(text_encoder, id2label, labels):
    torch.manual_seed(0)
    model = transformers.BertForSequenceClassification.from_pretrained(text_encoder, id2label=dict(enumerate(id2label)))
    pipeline = transformers.pipeline("text-classification", model, tokenizer=text_encoder, device="cpu")
    (texts, y), new = reviews(0), [*reviews(1)[0], "great " * 600]
    asked = ask(pipeline, (texts, np.array(labels)[y]), new, encoder=text_encoder)
    own = [
        {each["label"]: each["score"] for each in row}
        for row in pipeline(new, top_k=None, truncation=True, max_length=512)
    ]
    for name, label in zip(id2label, labels, strict=True):
        np.testing.assert_allclose(asked.scores[:, asked.classes.index(label)], [row[name] for row in own], atol=1e-6)


def test_a_text_pipeline_says_which_columns_it_reads(text_encoder):
    model = transformers.BertForSequenceClassification.from_pretrained(text_encoder)
    pipeline = transformers.pipeline("text-classification", model, tokenizer=text_encoder, device="cpu")
    (texts, y), (titles, _) = reviews(0), reviews(1)
    rows = pd.DataFrame({"text": texts, "title": titles, "shop": np.resize(["north", "south", "east"], len(y))})
    both = ask(pipeline, rows.assign(y=y), rows, encoder=text_encoder)
    assert "gets 'text', 'title' as a pair" in both.said
    one = ask(pipeline, rows.assign(y=y), rows, encoder=text_encoder, drop="title")
    assert "reads the column 'text'" in one.said and "pair" not in one.said
    np.testing.assert_allclose(one.scores, ask(pipeline, (texts, y), texts, encoder=text_encoder).scores)


def test_a_picture_pipeline(picture_encoder, here):
    torch.manual_seed(0)
    model = transformers.ResNetForImageClassification.from_pretrained(picture_encoder, id2label={0: "red", 1: "blue"})
    processor = transformers.ConvNextImageProcessor(size={"shortest_edge": 32})
    pipeline = transformers.pipeline("image-classification", model, image_processor=processor, device="cpu")
    asked = ask(pipeline, "day", "night", label=None, encoder=picture_encoder)
    own = [{each["label"]: each["score"] for each in pipeline(str(path))} for path in sorted(here.glob("night/*/*"))]
    np.testing.assert_allclose(asked.scores, [[row["blue"], row["red"]] for row in own], atol=1e-6)


def test_a_model_that_cannot_take_one_column_repaired_alone_gets_trees_to_stand_in():
    def checked(rows):
        assert (rows.x3 == rows.x2 + rows.x1).all()
        return rows.x0 > 0

    source, target = (each.assign(x3=each.x2 + each.x1) for each in (SOURCE, TARGET.assign(x2=TARGET.x2 + 50)))
    result = sg.assess(source, target, label="y", model=checked, **FAST)
    assert {fault.column: fault.relied_on for fault in result.faults} == {
        "x2": False,
        "x3": False,
    } and "x3" in result.to_html()


@pytest.mark.parametrize("share", [0.2, 0.5, 0.8])
def test_a_confidence_beside_a_label_is_not_taken_for_one_classs_score(share):
    def confident(rows):
        p = chance(rows.assign(x0=rows.x0 + 4 * (share - 0.5))).to_numpy()
        return (p > 0.5) * 1, np.maximum(p, 1 - p)

    asked = ask(confident, SOURCE, TARGET)
    assert asked.predictions == confident(TARGET)[0].tolist() and asked.scores is None and "not used" in asked.said


def test_a_score_that_stays_above_a_half_is_used_if_a_threshold_gives_the_labels():
    asked = ask(lambda rows: ((chance(rows) > 0.5).to_numpy(), 0.5 + chance(rows).to_numpy() / 2), SOURCE, TARGET)
    np.testing.assert_allclose(asked.scores[:, 1], 0.5 + chance(TARGET) / 2)


@pytest.mark.parametrize("finish", [pd.Series.sort_index, lambda answers: answers.reset_index(drop=True)])
def test_answers_indexed_from_zero_find_the_rows_of_a_shuffled_frame(finish):
    shuffled = TARGET.sample(frac=1, random_state=0)
    assert ask(lambda rows: finish(chance(rows)), SOURCE, shuffled).predictions == shuffled.y.tolist()


@pytest.mark.parametrize("scale", [lambda p: 100 * p, np.log], ids=["percent", "log"])
def test_a_score_that_no_usual_cut_parts_is_judged_as_its_column_would_be(scale):
    result = sg.assess(SOURCE, TARGET, label="y", model=lambda rows: scale(chance(rows)), **FAST)
    columns = (each.assign(p=scale(chance(each))) for each in (SOURCE, TARGET))
    assert result.metric == "roc_auc" and result.metrics["roc_auc"].source.value == 1
    assert "--threshold" in result.warnings[0]
    np.testing.assert_array_equal(result.predictions, sg.assess(*columns, label="y", score="p", **FAST).predictions)


@pytest.mark.parametrize("place", [0, 1])
def test_of_two_outputs_of_one_shape_the_source_shows_which_is_the_scores(place):
    def two(rows):
        parts = [rows[["x2", "x3"]].to_numpy()]
        parts.insert(place, np.column_stack([1 - chance(rows), chance(rows)]))
        return tuple(parts)

    asked = ask(two, SOURCE, TARGET)
    assert asked.predictions == TARGET.y.tolist() and f"number {place + 1} of them" in asked.said


def test_a_class_is_no_model():
    with pytest.raises(sg.InputError, match="an instance"):
        ask(LogisticRegression, SOURCE, TARGET)
