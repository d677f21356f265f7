select walks.walk_id, walks.sale, walks.hip, walks.taken
from {{ source('records', 'walks_in_use') }} as walks
cross join {{ source('build', 'as_of') }} as calendar
where walks.usable and walks.taken <= calendar.as_of
