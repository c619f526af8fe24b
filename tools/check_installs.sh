# Installs a wheel and a git URL of this checkout, each elsewhere, and runs the demo from each.
set -euo pipefail
checkout=$PWD
console=nearwise_server/api/http/console
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH

python -m pip wheel --quiet --no-deps --wheel-dir . "$checkout"
for source in "$PWD"/nearwise-*.whl "git+file://$checkout"; do
    echo "Installing $source"
    python -m venv --clear venv
    venv/bin/pip install --quiet --no-compile "$source"
    venv/bin/nearwise demo
    diff -r "$checkout/server/$console" venv/lib/python*/site-packages/"$console"
done
