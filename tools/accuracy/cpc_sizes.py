"""Prints, as CSV, the size of DataSketches' CPC at lg_k 13, about as precise as log2m 14."""

import datasketches

sketch = datasketches.cpc_sketch(13)
added = 0
for step in range(26):
    count = round(10 ** (step / 4))
    for value in range(added, count):
        sketch.update(value)
    added = count
    print(f"{count},{len(sketch.serialize())}")
