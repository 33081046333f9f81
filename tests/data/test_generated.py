import json

import numpy as np
from hypothesis import given, settings

from shiftgauge.core.errors import InputError
from shiftgauge.data.domain import pool
from shiftgauge.data.encode.stream import encode_all
from shiftgauge.storage.records.schema import dump_schema, load_schema
from tests.data.frames import frame_pairs, read


@settings(max_examples=120)
@given(frame_pairs())
def test_any_frames_give_a_sound_study_or_our_own_error(pair):
    source, target = pair
    try:
        study, _ = read(source, target)
    except InputError:
        return
    schema = load_schema(json.loads(json.dumps(dump_schema(study.schema), allow_nan=False)))
    for domain, frame in ((pool(study.sources), source), (study.target, target)):
        assert domain.X.shape == (len(frame), schema.width)
        assert domain.X.dtype == np.float32
        assert not np.isinf(domain.X).any()
        assert len(domain.raw) == len(domain.units) == len(frame)
        np.testing.assert_array_equal(encode_all(schema, frame), domain.X)
    assert schema.classes[study.sources[0].y].tolist() == source["y"].tolist()
