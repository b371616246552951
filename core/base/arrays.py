"""The array type used in annotations."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
