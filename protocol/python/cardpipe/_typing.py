"""Names that `typing` has only from Python 3.11 on."""

import sys
from typing import TYPE_CHECKING

if sys.version_info >= (3, 11):
    from typing import NotRequired, Self
elif TYPE_CHECKING:
    from typing_extensions import NotRequired, Self
else:
    from typing import Any as Self
    from typing import Optional as NotRequired

__all__ = ["NotRequired", "Self"]
