models:
  - name: labels
    description: >
      One row per horse with a start. It is eligible once it has aged in and made enough starts, and then
      elite or not by its rating, unless its results are too partial or its country has no weight.
    data_tests:
      - holds:
          name: only_eligible_horses_are_labelled
          arguments: {rule: "label is null or eligible"}
    columns:
      - {name: horse_id, data_type: text, data_tests: [unique, not_null]}
      - {name: horse, data_type: text}
      - {name: sex, data_type: text}
      - {name: birth_year, data_type: integer}
      - {name: foaled, data_type: date}
      - {name: southern, data_type: boolean, description: "Its age turns in July or August."}
      - {name: home_country, data_type: text}
      - {name: starts, data_type: integer}
      - {name: rated_starts, data_type: integer, description: "The starts that count toward a label."}
      - {name: source, data_type: text, description: "Whether it is rated from results or by a provider."}
      - {name: first_start, data_type: date}
      - {name: last_start, data_type: date}
      - {name: avg_distance_m, data_type: double precision}
      - {name: distance_category, data_type: text}
      - {name: raw_rating, data_type: double precision, description: "Before country weights."}
      - {name: rating, data_type: double precision, description: "The reference country's average horse is 1."}
      - {name: unlabelled_reason, data_type: text, description: "Why its rating cannot bear a label."}
      - {name: age_days, data_type: integer}
      - {name: eligible, data_type: boolean, description: "It has aged in, and made enough starts."}
      - {name: label, data_type: text, description: "elite, non_elite, or null where it cannot be told"}

unit_tests:
  - name: a_label_needs_age_starts_and_coverage
    model: labels
    overrides: {vars: {min_starts: 3, elite_rating: 3.0}}
    given:
      - input: ref('stg_horses')
        format: csv
        rows: |
          horse_id,starts,rating,unlabelled_reason
          at_the_bar,3,3.0,
          just_under,3,2.99,
          two_starts,2,9,
          young,5,9,
          uncovered,5,9,partial season
          unrated,5,,
      - input: ref('int_horse_ages')
        format: csv
        rows: |
          horse_id,aged_in
          at_the_bar,true
          just_under,true
          two_starts,true
          young,false
          uncovered,true
          unrated,true
    expect:
      format: csv
      rows: |
        horse_id,label
        at_the_bar,elite
        just_under,non_elite
        two_starts,
        young,
        uncovered,
        unrated,
