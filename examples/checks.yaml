# yaml-language-server: $schema=../schema/request.schema.json
# Nodes that hold data: each replacement must answer before an old node goes, and each old node hands over first.
apiVersion: noderoll.dev/v1
kind: CycleNodeRequest
metadata:
  generateName: cache-
spec:
  nodeGroupName: cache
  cycleSettings:
    concurrency: 1
  healthChecks:
    - endpoint: 'http://{{ .NodeIP }}:8080/ready'
      regexMatch: '(?i)^ok'
      waitPeriod: 5m
  preTerminationChecks:
    - triggerEndpoint: 'https://{{ .NodeIP }}:8443/hand-over' # sent at least once
      validStatusCodes: [200, 202]
      tls: &tls # names of the worker's environment variables, which hold the PEM text
        rootCA: CACHE_CA
        crt: CACHE_CRT
        key: CACHE_KEY
      healthCheck:
        endpoint: 'https://{{ .NodeIP }}:8443/shards'
        regexMatch: '"owned":\s*0\b'
        waitPeriod: 30m
        tls: *tls
