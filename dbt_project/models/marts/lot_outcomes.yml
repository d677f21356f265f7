models:
  - name: lot_outcomes
    description: One row per lot, with what it became. A young or exported horse is unknown, not a failure.
    data_tests:
      - holds:
          name: only_settled_lots_are_counted_as_failures
          arguments: {rule: "settled or made_starts is null"}
    columns:
      - {name: sale, data_type: text}
      - {name: hip, data_type: text}
      - {name: horse_id, data_type: text, description: "The career's id, or a key of the foal where it has none."}
      - {name: linked, data_type: boolean}
      - {name: sale_date, data_type: date}
      - {name: session, data_type: text}
      - {name: birth_year, data_type: integer}
      - {name: price, data_type: double precision}
      - {name: first_start, data_type: date}
      - {name: settled, data_type: boolean, description: "Its crop's results are in, and its link is not in doubt."}
      - {name: made_starts, data_type: boolean, description: "Enough starts for a label; null where unknown."}
      - {name: elite, data_type: boolean, description: "Null where it has no label."}

unit_tests:
  - name: young_exported_and_doubtful_lots_are_unknown
    model: lot_outcomes
    overrides: {vars: {min_starts: 3}}
    given:
      - input: ref('stg_lots')
        format: csv
        rows: |
          sale,hip,birth_year,foal_key,horse_id,doubtful
          old,raced,2015,a,a,false
          old,one_start,2015,b,b,false
          old,unraced,2015,c,,false
          old,exported,2015,d,d,false
          old,doubtful,2015,e,,true
          new,young,2020,f,f,false
          foreign,imported,2015,g,g,false
          foreign,stayed,2015,h,,false
          foreign,stayed_too,2015,i,,false
          half_exported,seen,2015,j,j,false
          half_exported,unseen,2015,k,,false
      - input: ref('labels')
        format: csv
        rows: |
          horse_id,home_country,starts,label
          a,GB,9,elite
          b,GB,1,
          d,JPN,1,
          f,GB,1,
          g,GB,9,non_elite
          j,GB,9,non_elite
      - input: ref('int_settled_crops')
        rows: [{country: GB, birth_year: 2015}]
    expect:
      format: csv
      rows: |
        hip,made_starts,elite
        raced,true,true
        one_start,false,
        unraced,false,
        exported,,
        doubtful,,
        young,,
        imported,,false
        stayed,,
        stayed_too,,
        seen,,false
        unseen,,

  - name: a_providers_horse_starts_after_the_two_year_old_sales
    model: lot_outcomes
    given:
      - input: ref('stg_lots')
        format: csv
        rows: |
          sale,hip,birth_year,horse_id
          old,dated,2015,a
          old,north,2015,b
          old,south,2015,c
          old,unraced,2015,
      - input: ref('labels')
        format: csv
        rows: |
          horse_id,starts,southern,first_start
          a,5,false,2018-03-01
          b,5,false,
          c,5,true,
      - input: ref('int_settled_crops')
        rows: []
    expect:
      format: csv
      rows: |
        hip,first_start
        dated,2018-03-01
        north,2017-07-01
        south,2018-01-01
        unraced,
