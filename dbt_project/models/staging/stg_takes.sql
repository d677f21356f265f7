{% for medium, predictor in [('walk', 'biomechanics'), ('photo', 'conformation'), ('cardio', 'cardio')] %}
select '{{ predictor }}' as predictor, takes.take_id, takes.sale, takes.hip, takes.taken
from {{ source('records', medium ~ '_takes') }} as takes
cross join {{ source('build', 'as_of') }} as calendar
where takes.medium = '{{ medium }}' and takes.usable and takes.taken <= calendar.as_of
{{ 'union all' if not loop.last }}
{% endfor %}
