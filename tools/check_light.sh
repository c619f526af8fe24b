# Tests nearwise-client, with nothing but its own dependencies, against the server at
# NEARWISE_SERVER: on the oldest versions that it declares, then on the newest.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH

oldest=$(grep '^dependencies' client/pyproject.toml | grep -o '[a-z]*>=[0-9.]*' | sed 's/>=/==/')
for versions in "$oldest" ""; do
    python -m venv --clear "$scratch"
    # shellcheck disable=SC2086
    "$scratch/bin/pip" install --quiet --no-compile ./client pytest $versions
    "$scratch/bin/pip" freeze | grep -E '^(grpcio|numpy|protobuf)='
    "$scratch/bin/pytest" --quiet tests/client/portable
done
