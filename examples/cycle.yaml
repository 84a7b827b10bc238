# yaml-language-server: $schema=../schema/request.schema.json
# Replaces every node of one group, a tenth at a time, with new capacity first.
apiVersion: noderoll.dev/v1
kind: CycleNodeRequest
metadata:
  generateName: workers- # a new name each time, so that the file can be used again
spec:
  nodeGroupName: workers
