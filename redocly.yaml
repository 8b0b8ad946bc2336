extends:
  - recommended-strict
telemetry: 'off'
apis:
  numinfo:
    root: docs/openapi.json
