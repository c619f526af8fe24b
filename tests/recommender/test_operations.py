"""A recommender across restarts and backups, and under an API key's scope."""

import pytest

import nearwise as nw
from tests.store import contents
from tests.support.servers import in_process


def test_restart_and_backup_keep_every_answer(tmp_path):
    with in_process(tmp_path / "first") as server, nw.connect(server.address) as client:
        contents.fill_since_format_2(client)
        before = contents.read(client)["recommenders"]
        client.backup(tmp_path / "backup")
    assert before["shop"]["hits"][0] == [2, 3, 4]
    with in_process(tmp_path / "first") as server, nw.connect(server.address) as client:
        assert contents.read(client)["recommenders"] == before
        client.drop_recommender("shop")
        client.restore(tmp_path / "backup", only=["shop"])
        assert contents.read(client)["recommenders"] == before


def test_a_tenant_has_only_its_own_recommenders(tmp_path):
    (tmp_path / "keys.toml").write_text('[[keys]]\nkey = "tenant"\naccess = "write"\nprefix = "a/"')
    with (
        in_process(tmp_path, api_key="root", keys_file=tmp_path / "keys.toml") as server,
        nw.connect(server.address, "root") as root,
        nw.connect(server.address, "tenant") as tenant,
    ):
        root.create_recommender("b/theirs", [(1, 2)])
        assert tenant.create_recommender("a/mine", [(1, 3)]).recommend().ids == [3]
        assert tenant.recommenders() == ["a/mine"]
        theirs = nw.Recommender(tenant, "b/theirs")
        with_an_id = theirs.recommend, theirs.recommend_many, theirs.history, theirs.similar
        for use in *with_an_id, theirs.remove, theirs.remove_items, theirs.evaluate, theirs.tune:
            with pytest.raises(nw.PermissionDenied):
                use(1)
