"""What the metrics' small results share."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Record:
    """A result made of single values, whose interval has a `basis`."""

    @property
    def method(self) -> str:
        """Where the interval comes from, such as "DeLong" or "5 time blocks"."""
        return str(self.basis)  # type: ignore[attr-defined]

    def to_frame(self) -> "pd.DataFrame":
        """The result as a table of one row."""
        import pandas as pd

        names = ["method" if field.name == "basis" else field.name for field in fields(self)]
        return pd.DataFrame([{name: getattr(self, name) for name in names}])
