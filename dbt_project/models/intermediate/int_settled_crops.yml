models:
  - name: int_settled_crops
    description: >
      One row per country and crop whose results are whole from the two-year-old season through the
      four-year-old one, or whose ratings are mostly a provider's and reach as far. Only there does a horse with few
      starts count as a failure.

unit_tests:
  - name: a_crop_settles_when_three_whole_seasons_have_ended
    model: int_settled_crops
    overrides: {vars: {settled_age: 4}}
    given:
      - input: source('build', 'as_of')
        rows: [{as_of: 2024-02-01}]
      - input: ref('stg_horses')
        rows: []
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

  - name: a_providers_crop_settles_by_its_answers
    model: int_settled_crops
    overrides: {vars: {settled_age: 4}}
    given:
      - input: source('build', 'as_of')
        rows: [{as_of: 2024-02-01}]
      - input: source('build', 'season_coverage')
        rows: []
      - input: ref('stg_horses')
        format: csv
        rows: |
          home_country,birth_year,source,southern,last_start,as_of
          GB,2019,provider,false,2022-05-01,2024-02-01
          GB,2020,provider,false,2024-01-20,2024-02-01
          NZ,2018,provider,true,2022-05-01,2024-02-01
          NZ,2019,provider,true,2024-01-20,2024-02-01
          JPN,2018,provider,false,2021-06-01,2024-02-01
          FR,2018,provider,false,2024-01-20,2024-02-01
          FR,2018,results,false,2021-06-01,2024-02-01
          FR,2018,results,false,2021-06-01,2024-02-01
    expect:
      rows: [{country: GB, birth_year: 2019}, {country: NZ, birth_year: 2018}]
