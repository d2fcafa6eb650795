$schema: https://json-schema.org/draft/2020-12/schema
description: The config of the workflow. config/README.md explains each key.
type: object
additionalProperties: false
required: [dataset, noise, source, checksum, folds, seed, snr, features, nmd, experiments]
properties:
  dataset: {type: string, minLength: 1}
  noise: {type: [string, "null"]}
  source: {type: [string, "null"]}
  checksum: {type: [string, "null"], pattern: "^([a-zA-Z0-9]+:)?[0-9a-fA-F]+$"}
  folds: {type: integer, minimum: 1, maximum: 100}
  seed: {type: integer, minimum: 0}
  snr: {$ref: "#/$defs/snrs"}
  features:
    type: object
    additionalProperties: false
    properties:
      bands: {type: integer, minimum: 1, maximum: 512}
      low: {type: number, minimum: 0}
      high: {type: number, exclusiveMinimum: 0}
      window: {type: number, minimum: 0.0001, maximum: 1}
      hop: {type: number, minimum: 0.0001, maximum: 1}
  nmd:
    type: object
    additionalProperties: false
    properties:
      lags: {type: integer, minimum: 1, maximum: 1000}
      iterations: {type: integer, minimum: 1}
      tolerance: {type: number, minimum: 0}
  experiments:
    type: array
    minItems: 1
    items:
      type: object
      additionalProperties: false
      required: [mode, method]
      # Each value but `mode` may be one value or a list.
      properties:
        mode: {enum: [single, weak]}
        method: {type: [string, array], items: {type: string}}
        only_snr: {$ref: "#/$defs/snrs"}
        n_train: {$ref: "#/$defs/n_train", items: {$ref: "#/$defs/n_train"}}
        n_labels: {$ref: "#/$defs/n_labels", items: {$ref: "#/$defs/n_labels"}}
        overlap: {$ref: "#/$defs/percent", items: {$ref: "#/$defs/percent"}}
        sparsity: {$ref: "#/$defs/weight", items: {$ref: "#/$defs/weight"}}
        label_weight: {$ref: "#/$defs/weight", items: {$ref: "#/$defs/weight"}}
  detection: {if: {const: false}, else: {$ref: detection.schema.yaml}}
  labels: {type: [string, array], items: {type: string}}
  unlabelled: {type: [string, array], items: {type: string}}
  complete: {type: boolean}
  recordings: {type: string}
  method: {type: string}
  encoder: {type: string}
  label_column: {type: string}
  label: {type: string, minLength: 1}
  threshold: {type: number, minimum: 0, maximum: 1}
  by: {enum: [recording, hour, day]}
  bout: {type: number, minimum: 0, maximum: 100000000}
  timezone: {type: string}
  clock: {type: string}
$defs:
  snr: {type: [number, string, array], pattern: "^clean$", minimum: -100, maximum: 200}
  snrs: {$ref: "#/$defs/snr", minItems: 1, items: {$ref: "#/$defs/snr", type: [number, string]}}
  n_train: {type: [integer, string, array], pattern: "^all$", minimum: 1}
  n_labels: {type: [integer, array], minimum: 1, maximum: 5}
  percent: {type: [number, array], minimum: 0, maximum: 100}
  weight: {type: [number, array], minimum: 0, maximum: 1000000}
