"""The file that says who gets a list."""

import pytest

from braid.errors import InvalidError
from braid_cli.files.user_list import read_user_list


@pytest.mark.parametrize(
    ("content", "users"),
    [
        ("ann\r\n\r\n007 \r\n padded\r\n", ["ann", "007", " padded"]),
        ("user 7\nmember\nann\n", ["user 7", "member", "ann"]),
        ("Doe, Jo\nRoe, Al\n", ["Doe, Jo", "Roe, Al"]),
        ("user\nann\n", ["ann"]),
        ("Subscribers;\n\nID;Name\nann;Ann\n007;James\n", ["ann", "007"]),
        ("id,user,item\n1,ann,mug\n", ["ann"]),
    ],
)
def test_users_are_read_from_lines_or_from_a_column(tmp_path, content, users):
    (tmp_path / "users").write_text(content)
    assert read_user_list(tmp_path / "users", known_users={" padded", "Doe, Jo"}) == users


def test_a_table_without_a_column_of_users_is_refused(tmp_path):
    (tmp_path / "users").write_text("email,name\nann@example.com,Ann\n")
    with pytest.raises(InvalidError, match="no header names"):
        read_user_list(tmp_path / "users", known_users={"ann"})
