"""A script that orders one graph by METIS's nested dissection.

It has a process of its own because METIS holds the interpreter's lock, cannot be cancelled and
traps signals. Standard input has 64-bit integers: the number of nodes, then the row starts and the
columns of a symmetric CSR matrix. Standard output gets the nodes, the first to eliminate first.
"""

import sys
from array import array

if __name__ == "__main__":
    numbers = array("q", sys.stdin.buffer.read())

    import pymetis  # After the read, so that the server's write never waits for it.

    split = numbers[0] + 2
    order, _ = pymetis.nested_dissection(pymetis.CSRAdjacency(numbers[1:split], numbers[split:]))
    sys.stdout.buffer.write(array("q", order))  # type: ignore[call-overload]
