#!/usr/bin/env bash
# Calls Nearwise with grpcurl, which learns the contract from the server by reflection.
set -euo pipefail

call() {
    grpcurl -plaintext ${NEARWISE_API_KEY:+-H "authorization: Bearer $NEARWISE_API_KEY"} \
        -d "$2" "${NEARWISE_SERVER:-localhost:50051}" "nearwise.v1.$1"
}

call CollectionService/CreateCollection '{
  "collection": "notes", "measure": {"name": "MEASURE_NAME_JACCARD"}, "replace": true}'
call CollectionService/Upsert '{
  "collection": "notes",
  "ids": {"integers": ["9007199254740993", "9007199254740995", "7"]},
  "items": {"texts": ["the quick brown fox", "quick brown fox", "a lazy dog"]}}'
call SearchService/Search '{
  "collection": "notes", "id": {"integer": "9007199254740993"}, "options": {"threshold": 0.5}}'

call CompareService/Compare '{
  "left": {"items": {"dense": {"width": 2, "values": [0.75, 0.25, 1, 0, 0, 0]}}},
  "right": {"items": {"dense": {"width": 2, "values": [0.5, 0.5, 0, 1, 1, 2]}}},
  "measure": {"name": "MEASURE_NAME_KL"}}'

call GraphService/CreateGraph '{
  "graph": "roads", "replace": true,
  "edges": {"sources": {"strings": ["A", "B", "C"]}, "targets": {"strings": ["B", "C", "D"]},
            "weights": [2, 2, 2]}}'
call GraphService/Distances '{
  "graph": "roads", "sources": {"strings": ["A"]}, "targets": {"strings": ["D"]}}'

# grpcurl exits with 64 plus the status code, and NOT_FOUND is 5.
call GraphService/Distances '{
  "graph": "roads", "sources": {"strings": ["A"]}, "targets": {"strings": ["Z"]}}' 2>&1 ||
    test $? = 69
