from hookline.core.drafts import create_whole, drafting_in, remove_abandoned_drafts
from hookline.core.files import temporary_beside
from hookline.core.journal import Journal


def test_a_draft_goes_as_soon_as_nobody_is_writing(tmp_path):
    create_whole(tmp_path / "file", b"1", drafts=tmp_path)
    draft = temporary_beside(tmp_path / "other")
    with drafting_in(tmp_path):
        draft.touch()
        remove_abandoned_drafts(tmp_path)
        assert draft.exists()
    remove_abandoned_drafts(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_an_empty_record_of_the_journal_goes_as_soon_as_nobody_is_writing(tmp_path):
    record = tmp_path / "a.pending"
    with drafting_in(tmp_path):
        record.touch()
        assert Journal(tmp_path).recover() == []
        assert record.exists()
    assert Journal(tmp_path).recover() == []
    assert not record.exists()
