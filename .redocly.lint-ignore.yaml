# The probes take no input and no key, so they have no 4xx.
docs/openapi.json:
  operation-4xx-response:
    - '#/paths/~1health~1live/get/responses'
    - '#/paths/~1health~1ready/get/responses'
