#!/bin/bash
# size.sh FOLDER: the runtime is small enough to read. It stays under 6,500 lines, comments included.
set -euo pipefail
lines=$(find "$1" -type f -exec cat {} + | wc -l)
echo "$1 has $lines lines"
((lines > 0 && lines < 6500))
