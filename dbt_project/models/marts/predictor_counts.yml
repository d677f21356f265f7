models:
  - name: predictor_counts
    description: One row per predictor, with what decides whether it can train. For distance, elite means a stayer.
    columns:
      - {name: predictor, data_type: text}
      - {name: horses, data_type: integer, description: "That have its input."}
      - {name: settled, data_type: integer, description: "Of those, labelled and of settled crops."}
      - {name: settled_elite, data_type: integer}
      - {name: elite, data_type: integer, description: "In its training table."}
      - {name: others, data_type: integer}
      - {name: with_distance, data_type: integer}
      - {name: digest, data_type: text, description: "Changes when its labelled horses do."}
