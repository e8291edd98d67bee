"""A replay reads one outcome for all that are alike, so it must know what makes them alike."""

from fairmark.audit.tracks import READ_FROM
from fairmark.core.detection import measures
from fairmark.model.policy import Detection
from fairmark.model.work import ScoredOutcome


def test_no_measure_reads_a_field_that_a_track_overlooks():
    read = set()

    class Watched:
        def __getattr__(self, name):
            if name not in ScoredOutcome.__struct_fields__:
                return getattr(ScoredOutcome, name).fget(self)
            read.add(name)
            return {"outcome": "success", "overruled": ()}.get(name)

    measures.readings_of(Watched(), Detection())
    assert "outcome" in read and read <= {*READ_FROM, "duration_s"}
