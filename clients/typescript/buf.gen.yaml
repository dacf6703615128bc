version: v2
clean: true
inputs:
  - directory: ../../proto
    paths:
      - ../../proto/readygate
plugins:
  - local: protoc-gen-ts_proto
    out: src/generated
    opt:
      - outputServices=grpc-js
      # A number would round 64-bit fields, and a bigint would break JSON.stringify of a verdict.
      - forceLong=string
      - outputJsonMethods=false
      - useExactTypes=false
      - annotateFilesWithVersion=false
      # Otherwise rewording a comment in the .proto file would make this code stale.
      - comments=false
