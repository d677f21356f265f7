models:
  - name: filmed_horses
    description: >
      One row per horse with a usable walk from before its first start, at its earliest such sale. This is the
      whole population that the biomechanics predictor is calibrated and judged on.
    columns:
      - {name: horse_id, data_type: text, data_tests: [unique, not_null]}
      - {name: sale, data_type: text}
      - {name: hip, data_type: text}
      - {name: sale_day, data_type: text, data_tests: [not_null]}
      - {name: birth_year, data_type: integer}
      - {name: price, data_type: double precision}
      - {name: settled, data_type: boolean}
      - {name: made_starts, data_type: boolean}
      - {name: elite, data_type: boolean}
      - {name: may_train, data_type: boolean}
      - {name: held_out, data_type: boolean}
      - {name: walk_ids, data_type: text, description: "Its takes, with spaces between."}

unit_tests:
  - name: a_horse_counts_once_and_only_walks_before_its_debut
    model: filmed_horses
    given:
      - input: ref('lot_outcomes')
        format: csv
        rows: |
          sale,hip,horse_id,sale_date,first_start
          yearlings,1,sold_twice,2020-09-01,2021-08-01
          breeze,7,sold_twice,2021-04-01,2021-08-01
          yearlings,2,filmed_late,2020-09-01,2021-08-01
      - input: ref('stg_walks')
        format: csv
        rows: |
          walk_id,sale,hip,taken
          a,yearlings,1,2020-09-01
          b,yearlings,1,2020-09-02
          c,breeze,7,2021-04-01
          d,yearlings,2,2021-08-02
      - input: ref('int_holdout')
        rows: [{horse_id: sold_twice}, {horse_id: filmed_late}]
    expect:
      rows: [{horse_id: sold_twice, sale: yearlings}]
