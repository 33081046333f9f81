"""What a label is: one of some classes, or a number."""

from typing import Final, Literal

TaskName = Literal["classification", "regression"]
CLASSIFICATION: Final = "classification"
REGRESSION: Final = "regression"
AUTO: Final = "auto"
