from noema_cli.applying import target_warnings
from noema_cli.mind_files import read_definitions

FILE = """
mind: shop
policies:
  - {effect: DENY, target: "https://hooks.example/admin"}
  - {effect: DENY, target: "https://hooks.example/*"}
  - {effect: DENY, target: "*/shop/*"}
commitments:
  - {name: quiet, polarity: refrain, match: {targets: ["http://pager.example/page"]}}
global_policies:
  - {effect: DENY, target: "https://db.example/drop"}
"""


def test_a_target_with_a_path_is_warned_of(tmp_path):
    (tmp_path / "shop.yaml").write_text(FILE)

    assert [warning.split()[2] for warning in target_warnings(read_definitions(tmp_path))] == [
        "https://hooks.example/admin",
        "https://db.example/drop",
        "http://pager.example/page",
    ]
