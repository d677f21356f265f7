models:
  - name: populations
    description: >
      One row per predictor and horse that has its input. This is the whole population that the predictor is
      calibrated and judged on, the middle included.
    data_tests:
      - holds:
          name: only_free_horses_have_weight
          arguments: {rule: "weight = 0 or may_train"}
    columns:
      - {name: predictor, data_type: text}
      - {name: horse_id, data_type: text}
      - {name: sale, data_type: text, description: "Null for a runner that no catalogue lists."}
      - {name: hip, data_type: text}
      - {name: sale_day, data_type: text, description: "Horses are compared only with others of the same."}
      - {name: take_ids, data_type: text, description: "Its takes, with spaces between."}
      - {name: birth_year, data_type: integer}
      - {name: price, data_type: double precision}
      - {name: settled, data_type: boolean}
      - {name: made_starts, data_type: boolean}
      - {name: elite, data_type: boolean}
      - {name: weight, data_type: double precision, description: "In the training table; 0 outside it."}
      - {name: may_train, data_type: boolean, description: "No record of it is held out."}
      - {name: held_out, data_type: boolean, description: "It only ever tests."}
      - {name: avg_distance_m, data_type: double precision}
      - {name: distance_category, data_type: text}
      - {name: extra_distance_m, data_type: double precision, description: "Above the median of all that may train."}
