"""Array aliases."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# A dense array or a SciPy CSR matrix, one row an example. SciPy ships no types to narrow this with.
Matrix: TypeAlias = Any
