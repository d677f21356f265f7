models:
  - name: stg_horses
    description: One row per horse with a start, with its rating and the date that it is rated for.
    data_tests:
      - holds:
          name: no_start_is_later_than_the_as_of_date
          arguments: {rule: "last_start is null or last_start <= as_of"}
      - holds:
          name: ratings_are_finite_and_not_negative
          arguments: {rule: "rating is null or (rating >= 0 and rating < 'infinity')"}
  - name: stg_lots
    description: One row per lot of a sale held by the as-of date, with its link to a career.
  - name: stg_takes
    description: One row per usable walk, photo or scan taken by the as-of date.
