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
  - name: records
    tables:
      - name: sales
        config: {meta: {dagster: {asset_key: [catalogues]}}}
      - name: lots
        config: {meta: {dagster: {asset_key: [catalogues]}}}
      - name: walks_in_use
        config: {meta: {dagster: {asset_key: [walk_features]}}}
  - name: models
    tables:
      - name: holdout
        config: {meta: {dagster: {asset_key: [holdout]}}}
