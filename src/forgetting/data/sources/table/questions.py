"""What only the user can settle about a table, asked all at once."""

import re
import shlex
from dataclasses import dataclass, field
from typing import Any

import yaml

from forgetting.core.errors import UserError
from forgetting.data.sources.table.column import Column

SHOWN = 30


def listed(names: list[str]) -> str:
    more = f" and {len(names) - SHOWN} more" if len(names) > SHOWN else ""
    return ", ".join(f"'{name}'" for name in names[:SHOWN]) + more


@dataclass
class Questions:
    """Gathered for one error, which ends in the setting to paste."""

    setting: dict[str, Any]
    lines: list[str] = field(default_factory=list)

    def choose(self, role: str, among: list[Column]) -> Column:
        names = [column.name for column in among]
        self.lines.append(f"Which column is the {role}: {listed(names)}?")
        self.setting[role] = int(names[0]) if re.fullmatch(r"[1-9]\d*", names[0]) else names[0]
        return among[0]

    def ignore(self, question: str, cells: dict[str, str]) -> None:
        shown = ", ".join(f"'{name}' ({cell})" for name, cell in cells.items())
        self.lines.append(f"{question}, or ignore {shown}.")
        self.setting["ignore"] = [*self.setting.get("ignore", []), *cells]

    def ask(self) -> None:
        if self.lines:
            flow = yaml.safe_dump(
                self.setting,
                default_flow_style=True,
                allow_unicode=True,
                sort_keys=False,
                width=10**9,
            )
            paste = shlex.quote(f"columns={flow.strip()}")
            raise UserError("\n".join([*self.lines, f"Add this to --config, or amend it: {paste}"]))
