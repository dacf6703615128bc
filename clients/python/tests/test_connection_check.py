from pathlib import Path

import pytest
from messages import decoded, epoch, ready

from readygate import ConnectionMismatchError, Epoch
from readygate._connection_check import query, verify

ROW = {"database": "shop", "role": "app", "started": "5", "system_identifier": "77", "timeline": "0000001A"}


def passes(row, **fields):
    lease = decoded(ready(**{"epoch": epoch(26)} | fields)).lease
    try:
        verify(row, lease.verdict, lease.epoch)
    except ConnectionMismatchError:
        return False
    return True


def test_the_query_is_that_of_the_protocol_page():
    page = Path(__file__).parents[3] / "docs/client-protocol.md"
    assert f"```sql\n{query(Epoch('77', 1, 5))}\n```" in page.read_text()


def test_the_query_leaves_out_what_the_epoch_lacks():
    assert "'' AS system_identifier" in query(Epoch("", 1, 5))
    assert "ELSE '' END" in query(Epoch("77", 0, 5))


@pytest.mark.parametrize("row", [ROW, tuple(ROW.values()), list(ROW.values())])
def test_a_row_may_be_a_mapping_or_a_sequence(row):
    assert passes(row)


@pytest.mark.parametrize("column", ROW)
def test_each_column_must_match_and_the_error_names_it(column):
    lease = decoded(ready(epoch=epoch(26))).lease
    with pytest.raises(ConnectionMismatchError, match=f"{column} is 'other', not '{ROW[column]}'$"):
        verify(ROW | {column: "other"}, lease.verdict, lease.epoch)


@pytest.mark.parametrize("row", [None, (), [tuple(ROW.values())], {"database": "shop"}])
def test_a_row_of_another_shape_is_a_mismatch(row):
    assert not passes(row)


@pytest.mark.parametrize("roles", [["other", "app"], []])
def test_the_role_is_any_of_the_verdicts_if_it_has_some(roles):
    assert passes(ROW, roles=roles)


def test_a_standby_is_refused_even_where_the_timeline_is_unknown():
    row = ROW | {"system_identifier": "", "timeline": ""}
    assert passes(row, epoch=epoch(0, system=""))
    assert not passes(row | {"timeline": "standby"}, epoch=epoch(0, system=""))
