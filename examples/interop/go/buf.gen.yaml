version: v2
managed:
  enabled: true
  override:
    # Your module's path goes here.
    - file_option: go_package_prefix
      value: example/gen
plugins:
  - local: protoc-gen-go
    out: build/src
  - local: protoc-gen-go-grpc
    out: build/src
