select word, count(*) as n
from (select unnest(regexp_extract_all(lower(line), '[\pL\pN]+')) as word from prose)
group by all
order by word
