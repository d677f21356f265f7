sources:
  - name: build
    tables:
      - name: as_of
        config: {meta: {dagster: {asset_key: [as_of_date]}}}
      - name: horse_ratings
        config: {meta: {dagster: {asset_key: [ratings]}}}
      - name: lot_links
        config: {meta: {dagster: {asset_key: [lot_links]}}}
      - name: season_coverage
        config: {meta: {dagster: {asset_key: [season_coverage]}}}
      - name: pedigrees
        config: {meta: {dagster: {asset_key: [pedigrees]}}}
  - name: records
    tables:
      - name: sales
        config: {meta: {dagster: {asset_key: [catalogues]}}}
      - name: lots
        config: {meta: {dagster: {asset_key: [catalogues]}}}
      - name: walk_takes
        identifier: takes_in_use
        config: {meta: {dagster: {asset_key: [walk_features]}}}
      - name: photo_takes
        identifier: takes_in_use
        config: {meta: {dagster: {asset_key: [photo_features]}}}
      - name: cardio_takes
        identifier: takes_in_use
        config: {meta: {dagster: {asset_key: [scan_features]}}}
  - name: models
    tables:
      - name: holdout
        config: {meta: {dagster: {asset_key: [holdout]}}}
