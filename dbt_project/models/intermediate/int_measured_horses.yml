models:
  - name: int_measured_horses
    description: >
      One row per media predictor and horse with a usable take from before its first start, at its earliest such
      sale; and under `overall`, one per horse with any.

unit_tests:
  - name: a_horse_counts_once_and_only_takes_before_its_debut
    model: int_measured_horses
    given:
      - input: ref('lot_outcomes')
        format: csv
        rows: |
          sale,hip,horse_id,sale_date,first_start
          yearlings,1,sold_twice,2020-09-01,2021-08-01
          breeze,7,sold_twice,2021-04-01,2021-08-01
          yearlings,2,filmed_late,2020-09-01,2021-08-01
      - input: ref('stg_takes')
        format: csv
        rows: |
          predictor,take_id,sale,hip,taken
          biomechanics,a,yearlings,1,2020-09-01
          biomechanics,b,yearlings,1,2020-09-02
          biomechanics,c,breeze,7,2021-04-01
          cardio,e,breeze,7,2021-04-01
          biomechanics,d,yearlings,2,2021-08-02
    expect:
      rows:
        - {predictor: biomechanics, horse_id: sold_twice, sale: yearlings, take_ids: a b}
        - {predictor: cardio, horse_id: sold_twice, sale: breeze, take_ids: e}
        - {predictor: overall, horse_id: sold_twice, sale: yearlings, take_ids: ""}
