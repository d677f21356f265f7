# Velox writes the profile and passes each rule of the method as a variable, from its settings.
name: velox
profile: velox

flags:
  send_anonymous_usage_stats: false

models:
  velox:
    staging:
      +materialized: view
    intermediate:
      +materialized: table
    marts:
      +materialized: table
      +contract:
        enforced: true
