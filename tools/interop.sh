# Runs the examples in other languages against the server at NEARWISE_SERVER, and checks what
# they print.
set -euo pipefail
cd examples/interop
unset NEARWISE_API_KEY

for tool in npm go protoc-gen-go protoc-gen-go-grpc grpcurl; do
    command -v "$tool" >/dev/null || { echo "$tool is missing: see docs/grpc.md" >&2; exit 1; }
done

(cd typescript && npm install --silent --no-package-lock --no-audit && npm start --silent) |
    diff expected.txt -
echo "TypeScript gives the known answers"

(cd http && npm install --silent --no-package-lock --no-audit && npm start --silent)
echo "TypeScript over HTTP gives the known answers"

go/run.sh | diff expected.txt -
echo "Go gives the known answers"

replies=$(./grpcurl.sh | tr -d ' \n')
for answer in '"hits":\[{"id":{"integer":"9007199254740995"},"score":0.75}\]' \
    '"scores":\[0.18872[0-9]*,"Infinity","NaN"\]' '"distances":\[6\]' 'Code:NotFound'; do
    grep --quiet "$answer" <<<"$replies" || { echo "No $answer in $replies" >&2; exit 1; }
done
echo "grpcurl gives the known answers"
