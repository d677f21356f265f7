models:
  - name: int_settled_crops
    description: >
      One row per country and crop whose results are whole from the two-year-old season through the
      four-year-old one. Only there does a horse with few starts count as a failure.

unit_tests:
  - name: a_crop_settles_when_three_whole_seasons_have_ended
    model: int_settled_crops
    overrides: {vars: {settled_age: 4}}
    given:
      - input: source('build', 'as_of')
        rows: [{as_of: 2024-02-01}]
      - input: source('build', 'season_coverage')
        format: csv
        rows: |
          country,season,whole,ends_on,last_day
          GB,2020,true,2020-12-31,2020-12-30
          GB,2021,true,2021-12-31,2021-12-30
          GB,2022,true,2022-12-31,2022-12-30
          GB,2023,true,2023-12-31,2023-06-30
          FR,2020,true,2020-12-31,2020-12-30
          FR,2021,false,2021-12-31,2021-12-30
          FR,2022,true,2022-12-31,2022-12-30
    expect:
      rows: [{country: GB, birth_year: 2018}]
