from hookline.core.secrets import Secrets
from hookline.sessions.store import SessionStore
from hookline.snapshots.blobs import Blobs


def test_a_blob_has_gits_id_and_a_damaged_one_is_never_returned(tmp_path):
    blobs = Blobs(tmp_path / "sessions/one")
    blob = blobs.put(b"hello\n")
    assert blob == "ce013625030ba8dba906f756967f9e9ca394464a"
    (blobs.folder / blob[:2] / blob[2:]).write_bytes(b"junk")
    assert blobs.get(blob) is None
    assert blobs.get("../elsewhere") is None
    assert blobs.get(blobs.put(b"hello\n")) == b"hello\n"


def test_forks_share_the_store_and_the_last_to_be_deleted_takes_it_along(tmp_path):
    store = SessionStore(tmp_path, tmp_path, Secrets({}, ()))
    parent = store.new("agent", "model")
    fork = store.fork(parent, "rewind", "agent", "model")
    for log in (parent, fork):
        log.create([])
        log.close()
    blob = Blobs(parent.outputs_folder).put(b"1")
    store.delete(parent.id)
    assert Blobs(fork.outputs_folder).get(blob) == b"1"
    store.delete(fork.id)
    assert not any(tmp_path.rglob("snapshots"))
