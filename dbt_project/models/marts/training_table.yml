models:
  - name: training_table
    description: >
      One row per predictor and horse: the best elite horses that have the predictor's input, and as many from
      the bottom. No held-out horse is in it.
    columns:
      - {name: predictor, data_type: text}
      - {name: horse_id, data_type: text}
      - {name: elite, data_type: boolean, data_tests: [not_null]}
      - {name: rating, data_type: double precision}
      - {name: weight, data_type: double precision, description: "By rank, from 1.5 at the extreme to 0.5."}
      - {name: provisional, data_type: boolean, description: "Its predictor has few elite horses."}

unit_tests:
  - name: the_extremes_are_taken_and_weighted_by_rank
    model: training_table
    overrides: {vars: {class_size: 2, provisional_below: 750}}
    given:
      - input: ref('int_measured_horses')
        rows: [{predictor: biomechanics, horse_id: third}, {predictor: biomechanics, horse_id: middling}]
      - input: ref('labels')
        format: csv
        rows: |
          horse_id,rating,label
          held,300,elite
          best,40,elite
          second,5,elite
          third,3,elite
          middling,1,non_elite
          poor,0.2,non_elite
          worst,0.1,non_elite
          young,0.01,
      - input: ref('int_holdout')
        format: csv
        rows: |
          horse_id,may_train
          held,false
          best,true
          second,true
          third,true
          middling,true
          poor,true
          worst,true
          young,true
    expect:
      format: csv
      rows: |
        predictor,horse_id,weight
        pedigree,best,1.25
        pedigree,second,0.75
        pedigree,poor,0.75
        pedigree,worst,1.25
        biomechanics,third,1
        biomechanics,middling,1
