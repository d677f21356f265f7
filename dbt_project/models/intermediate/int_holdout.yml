models:
  - name: int_holdout
    description: >
      One row per horse or unraced foal. A horse merged from a held-out record and one that may have trained
      neither trains nor tests.

unit_tests:
  - name: the_holdout_survives_a_merge
    model: int_holdout
    given:
      - input: ref('stg_horses')
        rows: [{horse_id: merged}, {horse_id: trains}]
      - input: ref('stg_lots')
        rows: [{horse_id: merged, foal_key: a}, {foal_key: b}]
      - input: source('models', 'holdout')
        format: csv
        rows: |
          key,held_out
          horse merged,false
          foal a,true
          horse trains,false
          foal b,true
    expect:
      format: csv
      rows: |
        horse_id,may_train,held_out
        merged,false,false
        trains,true,false
        foal b,false,true
