- id: hookwright-validate
  name: Validate webhook payloads
  description: Check JSON and JSON Lines payloads against a webhook schema. Set `files` to where they are.
  entry: hookwright validate
  language: python
  files: \.(json|jsonl|ndjson)$
  exclude: \.schema\.json$
  require_serial: true
