{# The rows of a model that break a rule. A rule that cannot be evaluated is broken. #}
{% test holds(model, rule) %}
select * from {{ model }} where ({{ rule }}) is not true
{% endtest %}
