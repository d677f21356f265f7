models:
  - name: int_horse_ages
    description: >
      One row per horse: its age in days, and whether it has aged in. Where only the year is known, it was
      foaled on 1 April in the north or 1 October in the south.
    columns:
      - name: horse_id
        data_tests: [unique]

unit_tests:
  - name: a_horse_ages_in_on_its_1250th_day
    model: int_horse_ages
    overrides: {vars: {aging_days: 1250}}
    given:
      - input: ref('stg_horses')
        format: csv
        rows: |
          horse_id,as_of,foaled,birth_year,southern,first_start
          on_the_day,2023-09-03,2020-04-01,2020,false,
          a_day_short,2023-09-03,2020-04-02,2020,false,
          northern,2023-09-03,,2020,false,
          southern,2023-09-03,,2020,true,
          no_year,2023-09-03,,,false,2023-09-02
    expect:
      format: csv
      rows: |
        horse_id,age_days,aged_in
        on_the_day,1250,true
        a_day_short,1249,false
        northern,1250,true
        southern,1067,false
        no_year,731,false
