"""Makes the lines and branches of kernels show in coverage.py's reports, while it is measuring.

The front end puts a *mark* at the start of each straight run of statements, which lists the run's
arcs: pairs of a line and the line after it. The code generator makes each mark set a byte, and
after a launch the arcs of the bytes that are set go into coverage.py's data.
"""

from ._marks import mark_functions
from ._report import measurement, reporting

__all__ = ["mark_functions", "measurement", "reporting"]
